# The R side of benchmarks/tables.py: survey with mitools, on the files that pmmbridge completed.
# It prints each statistic's name, its seconds, and its last estimate.
suppressMessages({ library(survey); library(mitools) })
given <- commandArgs(trailingOnly = TRUE)
stacked <- readRDS(given[1])
stacked <- transform(stacked[stacked$.imp > 0, ], sex = factor(sex), age = factor(age))
files <- imputationList(split(stacked, stacked$.imp))
designs <- svydesign(~psu, strata = ~stratum, weights = ~w, data = files)
gini <- function(w, table) {
  order <- order(table$y)
  shares <- w[order] / sum(w)
  y <- table$y[order]
  2 * sum(shares * (cumsum(shares) - shares / 2) * y) / sum(shares * y) - 1
}
statistics <- list(
  share = function(d) svyby(~as.numeric(y >= 6), ~sex, subset(d, x > -1), svymean),
  standardised = function(d) {
    svyby(~y, ~sex, svystandardize(d, ~age, ~sex, c(0.4, 0.37, 0.23)), svymean)
  },
  ratio = function(d) svyby(~y, ~age, d, svyratio, denominator = ~v),
  contrast = function(d) svycontrast(svyby(~y, ~sex, d, svymean, covmat = TRUE), c(-1, 1)),
  median = function(d) svyby(~y, ~age, d, svyquantile, quantiles = 0.5),
  linear = function(d) svyglm(y ~ x + age + sex, d),
  logistic = function(d) svyglm(I(y >= 6) ~ x + age + sex, d, family = quasibinomial),
  poisson = function(d) svyglm(y ~ x + age + sex, d, family = quasipoisson),
  # The files share a design, so its replicates are made once.
  gini = local({
    replicated <- NULL
    function(d) {
      if (is.null(replicated)) replicated <<- as.svrepdesign(d, "Fay", fay.rho = 0.5)
      replicated$variables <- d$variables
      withReplicates(replicated, gini)
    }
  })
)
invisible(statistics$share(designs$designs[[1]]))  # loading code is no part of the first timing
for (name in given[-1]) {
  seconds <- system.time({
    results <- lapply(designs$designs, statistics[[name]])
    pooled <- suppressWarnings(MIcombine(lapply(results, coef), lapply(results, vcov)))
  })[["elapsed"]]
  cat(name, seconds, tail(coef(pooled), 1), "\n")
}
