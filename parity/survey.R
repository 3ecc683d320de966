# Every statistic under every design, by the survey package: one line of estimates, then errors.
suppressMessages(library(survey))
dat <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE)
columns <- function(prefix) dat[startsWith(names(dat), paste0(prefix, "_"))]
clustered <- function(strata = ~stratum, ...) {
  svydesign(~psu, strata = strata, weights = ~w, data = dat, nest = TRUE, ...)
}
replicated <- function(prefix, type, mse = TRUE, ...) {
  suppressWarnings(svrepdesign(
    data = dat, repweights = columns(prefix), weights = ~w, type = type, mse = mse, ...
  ))
}
designs <- list(
  simple = svydesign(~1, weights = rep(1, nrow(dat)), data = dat),
  weighted = svydesign(~1, weights = ~w, data = dat),
  stratified = svydesign(~1, strata = ~stratum, weights = ~w, fpc = ~units, data = dat),
  unweighted = svydesign(~1, strata = ~stratum, fpc = ~fraction, data = dat),
  clustered = clustered(),
  corrected = clustered(fpc = ~clusters),
  remove = clustered(~lonely), certainty = clustered(~lonely),
  adjust = clustered(~lonely), average = clustered(~lonely),
  brr = replicated("brr", "BRR"),
  fay = replicated("fay", "Fay", rho = 0.3),
  jk1 = replicated("jk1", "JK1", scale = 1 - 1 / ncol(columns("jk1"))),
  jkn = replicated("jkn", "JKn", scale = 1, rscales = dat$rscale[seq_along(columns("jkn"))]),
  bootstrap = replicated("bootstrap", "bootstrap", mse = FALSE),
  sdr = replicated("sdr", "successive-difference")
)
statistics <- list(
  mean = function(d) svymean(~y, d),
  total = function(d) svytotal(~y, d),
  proportion = function(d) svymean(~group, d),
  count = function(d) svytotal(~group, d),
  quantile = function(d) svyquantile(~y, d, c(0.25, 0.5, 0.8)),
  domain_mean = function(d) svyby(~y, ~group, d, svymean),
  domain_total = function(d) svyby(~y, ~group, d, svytotal),
  domain_median = function(d) svyby(~y, ~group, d, svyquantile, quantiles = 0.5),
  respondents = function(d) svymean(~gappy, d, na.rm = TRUE),
  regression = function(d) svyglm(y ~ x * group, d),
  no_intercept = function(d) svyglm(y ~ group + x - 1, d)
)
for (design in names(designs)) {
  lonely <- design %in% c("remove", "certainty", "adjust", "average")
  options(survey.lonely.psu = if (lonely) design else "fail")
  for (statistic in names(statistics)) {
    result <- statistics[[statistic]](designs[[design]])
    figures <- c(degf(designs[[design]]), coef(result), unlist(SE(result)))
    cat(design, statistic, sprintf("%.17g", figures), "\n")
  }
}
