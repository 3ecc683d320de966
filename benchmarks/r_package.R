# The R side of benchmarks/r_package.py. Each job prints JSON.
given <- commandArgs(trailingOnly = TRUE)
suppressMessages({ library(survey); library(pmmbridge) })
options(warn = -1)

elapsed <- function(code) system.time(code, gcFirst = FALSE)[["elapsed"]]

first_use <- function(path, version) {
  reticulate::py_require(python_version = version)
  seconds <- elapsed(estimate <- f_ML(readRDS(path), "SVM")[[1]])
  list(seconds = seconds, estimate = estimate, is_new = reticulate::py_config()$ephemeral)
}

nhanes_estimates <- function(design) {
  for (y in c(~Poverty, ~TotChol, ~Alcohol12PlusYr)) {
    svymean(y, design)
    for (by in c(~Sex, ~Race1)) svyby(y, by, design, svymean)
  }
  svyquantile(~ Poverty + TotChol, design, 0.5)
}

# The job of peers.R, on 20 files. The first run includes starting Python.
nhanes <- function(path) {
  dat <- readRDS(path)
  replicate(2, simplify = FALSE, list(
    impute = elapsed({
      design <- svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, data = dat, nest = TRUE)
      imp <- impute(design, ~ Poverty + TotChol + Alcohol12PlusYr)
    }),
    as_svrepdesign = elapsed(replicated <- as_svrepdesign(imp, m = 20)),
    survey = elapsed(nhanes_estimates(replicated))
  ))
}

# A whole call in R, less the time inside Python's own impute.
crossing <- function(path) {
  dat <- readRDS(path)
  design <- svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = dat)
  impute(dat[1:500, ], "income")
  clock <- reticulate::py_run_string("
import time, pmmbridge
def timed(*args, untimed=pmmbridge.impute, **options):
    global seconds
    started = time.perf_counter()
    result = untimed(*args, **options)
    result.data
    seconds = time.perf_counter() - started
    return result
pmmbridge.impute = timed
")
  added <- function(data) {
    median(replicate(3, {
      elapsed(as.data.frame(impute(data, ~ income + job + town, ~ age + sex, learner = "linear"))) - clock$seconds
    }))
  }
  list("a data frame" = added(dat), "a svydesign" = added(design))
}

cat(jsonlite::toJSON(do.call(given[1], as.list(given[-1])), auto_unbox = TRUE, digits = NA))
