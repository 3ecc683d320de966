# Fits for test_learners.py. Usage: Rscript learners.R FOLDER
#
# FOLDER/jobs.csv has the columns method, family and penalty. Job i reads y, w and the predictors
# from FOLDER/i.csv, and prints one line: the fitted mean of each row.
folder <- commandArgs(trailingOnly = TRUE)[1]
jobs <- read.csv(file.path(folder, "jobs.csv"))

by_glmnet <- function(data, job) {
  x <- as.matrix(data[-(1:2)])
  fit <- glmnet::glmnet(
    x, data$y, job$family, data$w,
    alpha = as.numeric(job$method == "lasso"), lambda = job$penalty, thresh = 1e-22, maxit = 1e7
  )
  predict(fit, x, type = "response")
}

by_step <- function(data, job) {
  empty <- if (job$family == "gaussian") {
    lm(y ~ 1, data, weights = w)
  } else {
    glm(y ~ 1, binomial, data, weights = w)
  }
  fitted(step(empty, reformulate(names(data)[-(1:2)]), k = log(nrow(data)), trace = 0))
}

for (i in seq_len(nrow(jobs))) {
  data <- read.csv(file.path(folder, paste0(i, ".csv")))
  fit <- if (jobs$method[i] == "stepwise") by_step else by_glmnet
  cat(sprintf("%.17g", fit(data, jobs[i, ])), "\n")
}
