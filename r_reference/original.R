# Runs the authors' own functions, from a clone of github.com/xu1912/PMM-imputation, and reports
# their stages as pmm_stages() does. Source reference.R first.

# An environment with the functions that `files` define. Nothing else in the files is evaluated:
# the rest would install packages that the functions never use.
load_original <- function(files) {
  is_call_to <- function(code, name) is.call(code) && identical(code[[1]], as.name(name))
  authors <- new.env(parent = globalenv())
  for (code in do.call(c, lapply(files, parse, keep.source = FALSE))) {
    assigns <- is_call_to(code, "<-") || is_call_to(code, "=")
    if (assigns && is_call_to(code[[3]], "function")) eval(code, authors)
  }
  # The functions call these packages by bare names.
  for (package in c("survey", "mgcv", "tidymodels")) {
    suppressPackageStartupMessages(library(package, character.only = TRUE))
  }
  authors
}

# The estimate and the scores are the authors'. Their functions return no donors, so those are
# worked out from their scores.
original_stages <- function(authors, dat, method) {
  search <- NULL
  # They return no tuning results either, but pass them to select_best(), where we can look on.
  authors$select_best <- function(x, ...) {
    search <<- x
    tune::select_best(x, ...)
  }
  started <- Sys.time()
  answer <- switch(method,
    Naive = list(authors$fNaive(dat), numeric()),
    Reg = authors$fReg(dat),
    PMM1 = authors$fPMM1(dat),
    authors$f_ML(dat, method)
  )
  seconds <- seconds_since(started)
  scores <- as.vector(unlist(answer[[2]], use.names = FALSE))
  c(
    if (!is.null(search)) tuning_stages(search),
    list(scores = scores),
    fill_in(as_units(dat), method, scores),
    list(estimate = unname(answer[[1]]), seconds = seconds)
  )
}

seconds_since <- function(started) as.numeric(Sys.time() - started, units = "secs")
