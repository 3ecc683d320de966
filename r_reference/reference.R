# Imputation by predictive mean matching (Chen & Xu 2024) on tidymodels, mgcv and survey.
#
#   source("r_reference/reference.R")
#   stages <- pmm_stages(readRDS("examples/sample.rds"), "SVM")
#   stages$estimate

# The packages that each method calls.
pmm_packages <- local({
  tuning <- c("dials", "DiceDesign", "parsnip", "recipes", "rsample", "tune", "workflows")
  list(
    Naive = character(), Reg = "survey", PMM1 = "survey", GAM = "mgcv",
    KNN = c(tuning, "kknn"), SVM = c(tuning, "kernlab"), XGBOOST = c(tuning, "xgboost")
  )
})

# Estimates the mean of y. The columns of `dat` are y, r, the predictors and w, in that order.
#
# Returns a list of the stages that the method has: `folds`, `candidates` (the grid, with
# `cv_rmse`), `best`, `scores`, `donors` (a row number, or NA), `imputed` and `estimate`.
pmm_stages <- function(dat, method, seed = 123) {
  method <- match.arg(method, names(pmm_packages))
  units <- as_units(dat)
  model <- switch(method,
    Naive = list(scores = numeric()),
    Reg = ,
    PMM1 = linear_model(units),
    GAM = additive_model(units),
    tuned_model(units, method, seed)
  )
  filled <- fill_in(units, method, model$scores)
  c(model, filled, estimate = weighted_mean(filled$imputed, units, method))
}

as_units <- function(dat) {
  dat <- as.matrix(dat)
  last <- ncol(dat)
  x <- as.data.frame(unname(dat[, 3:(last - 1), drop = FALSE]))
  observed <- unname(dat[, 2] == 1)
  y <- replace(unname(dat[, 1]), !observed, NA)
  list(
    y = y, observed = observed, x = x, w = unname(dat[, last]),
    training = cbind(y = y, x)[observed, ]
  )
}

# Scores ---------------------------------------------------------------------------------------

linear_model <- function(units) {
  design <- survey::svydesign(~1, weights = units$w[units$observed], data = units$training)
  beta <- survey::svyglm(reformulate(names(units$x), "y"), design)$coefficients
  # Adding term by term gives equal rows equal scores, which a matrix product does not promise.
  list(scores = unname(Reduce(`+`, Map(`*`, beta[-1], units$x), beta[[1]])))
}

additive_model <- function(units) {
  smooths <- sprintf("s(%s)", names(units$x))
  model <- mgcv::gam(reformulate(smooths, "y"), data = units$training)
  list(scores = as.vector(predict(model, units$x)))
}

# Ten-fold cross-validation over 30 candidates. Every seeding below is part of the method.
tuned_model <- function(units, method, seed) {
  training <- units$training
  learner <- tuned_learner(method, ncol(units$x))
  pipeline <- workflows::workflow(recipes::recipe(y ~ ., training), learner$spec)

  set.seed(seed)
  folds <- rsample::vfold_cv(training, v = 10)
  if (method == "SVM") set.seed(seed)
  grid <- dials::grid_latin_hypercube(learner$ranges, size = 30)
  if (method != "SVM") set.seed(seed)
  search <- tune::tune_grid(pipeline, folds, grid = grid)

  stages <- tuning_stages(search)
  winner <- parsnip::fit(tune::finalize_model(learner$spec, stages$best), y ~ ., training)
  c(stages, list(scores = predict(winner, units$x)$.pred))
}

# The model to tune, and the ranges in the order in which the grid draws them.
tuned_learner <- function(method, predictors) {
  tune <- tune::tune
  switch(method,
    KNN = list(
      spec = parsnip::nearest_neighbor(
        "regression", "kknn",
        neighbors = tune(), dist_power = tune(), weight_func = tune()
      ),
      ranges = list(dials::neighbors(), dials::dist_power(), dials::weight_func())
    ),
    SVM = list(
      spec = parsnip::svm_rbf(
        "regression", "kernlab",
        cost = tune(), rbf_sigma = tune(), margin = tune()
      ),
      ranges = list(dials::cost(), dials::rbf_sigma(), dials::svm_margin())
    ),
    XGBOOST = list(
      spec = parsnip::boost_tree(
        "regression", "xgboost",
        tree_depth = tune(), learn_rate = tune(), trees = tune(), mtry = tune(), min_n = tune(),
        sample_size = 0.8
      ),
      ranges = list(
        dials::tree_depth(), dials::learn_rate(), dials::trees(),
        dials::mtry(c(1L, predictors + 1L)), dials::min_n()
      )
    )
  )
}

# The folds, candidates and winner in a result of tune_grid().
tuning_stages <- function(search) {
  held_out <- lapply(search$splits, rsample::complement)
  folds <- rep(seq_along(held_out), lengths(held_out))[order(unlist(held_out))]

  best <- tune::select_best(search, metric = "rmse")
  parameters <- setdiff(names(best), ".config")
  errors <- as.data.frame(tune::collect_metrics(search))
  errors <- errors[errors$.metric == "rmse", ]
  list(
    folds = folds,
    candidates = data.frame(errors[parameters], cv_rmse = errors$mean, row.names = NULL),
    best = as.list(best[parameters])
  )
}

# From scores to an estimate -------------------------------------------------------------------

fill_in <- function(units, method, scores) {
  gaps <- !units$observed
  donors <- rep(NA_integer_, length(gaps))
  imputed <- units$y
  if (method == "Reg") {
    imputed[gaps] <- scores[gaps]
  } else if (method != "Naive") {
    donors[gaps] <- which(!gaps)[nearest(scores[gaps], scores[!gaps])]
    imputed[gaps] <- units$y[donors[gaps]]
  }
  list(donors = donors, imputed = imputed)
}

# The first of the nearest offers. Collinear predictors make every score NA; the published code
# then takes the first offer, and so must this, or a comparison would hide the change.
nearest <- function(wanted, offered) {
  vapply(wanted, function(score) c(which.min(abs(score - offered)), 1L)[[1]], integer(1))
}

weighted_mean <- function(imputed, units, method) {
  counted <- units$observed | method != "Naive"
  sum(units$w[counted] * imputed[counted]) / sum(units$w[counted])
}
