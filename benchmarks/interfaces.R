# The R side of benchmarks/interfaces.py. It prints the seconds that each line of a file takes.
given <- commandArgs(trailingOnly = TRUE)
suppressMessages({ library(survey); library(pmmbridge) })
options(warn = -1)

rms <- function(table, weights) sqrt(weighted.mean(table$income^2, weights))
calls <- parse(given[1])
targets <- c("income", "job")
for (folder in given[-1]) {
  setwd(folder)
  frame <- readRDS("survey.rds")
  design <- svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = frame)
  dat <- readRDS("sample.rds")
  gap <- which(is.na(frame$income))[1]
  for (code in calls) {
    if ("imp" %in% all.vars(code)) imp <- impute(design, targets)
    cat(system.time(eval(code))[["elapsed"]], "")
  }
}
