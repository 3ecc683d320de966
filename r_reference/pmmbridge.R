# f_ML(), fNaive(), fReg() and fPMM1() for R, computed by the Python package through reticulate.
# Source this file in place of the authors' files; the functions return what theirs return.
#
#   reticulate::use_virtualenv("path/to/the/environment/that/has/pmmbridge")
#   source("r_reference/pmmbridge.R")
#   f_ML(readRDS("examples/sample.rds"), "SVM")[[1]]

f_ML <- function(dat, modeling_method = "GAM", seed = 123) {
  if (!reticulate::py_module_available("pmmbridge")) {
    stop(
      "The Python at ", reticulate::py_exe(), " has no pmmbridge. Restart R, and call ",
      "reticulate::use_virtualenv() or set RETICULATE_PYTHON before the first f_ML().",
      call. = FALSE
    )
  }
  python <- function(module) reticulate::import(module, convert = FALSE)

  # Doubles, because reticulate would turn an integer's NA into -2147483648. Anything else crosses
  # as what it is, for Python to read or refuse.
  as_column <- function(values) {
    if (is.numeric(values) || is.logical(values)) return(as.array(as.double(values)))
    text <- as.list(replace(as.character(values), is.na(values), ""))
    python("pandas")$Series(text, dtype = if (is.factor(values)) "category" else "object")
  }
  dat <- as.data.frame(dat)
  table <- python("pandas")$DataFrame(lapply(setNames(dat, seq_along(dat)), as_column))
  table <- table$set_axis(as.list(names(dat)), axis = 1L)

  # The notes become R's warnings below, so Python need not print them too.
  pmmbridge <- python("pmmbridge")
  quietly <- python("warnings")$catch_warnings(action = "ignore", category = pmmbridge$PmmWarning)
  result <- with(quietly, pmmbridge$f_ML(table, modeling_method, seed = as.integer(seed)))
  for (note in reticulate::py_to_r(result$notes)) warning(note, call. = FALSE)

  scores <- as.vector(reticulate::py_to_r(result$scores))
  scores <- switch(reticulate::py_to_r(result$method),
    Naive = ,
    Reg = ,
    PMM1 = scores,
    GAM = array(scores, dimnames = list(seq_along(scores))),
    structure(data.frame(.pred = scores), class = c("tbl_df", "tbl", "data.frame"))
  )
  list(reticulate::py_to_r(result$estimate), scores)
}

fNaive <- function(dat) f_ML(dat, "Naive")[[1]]
fReg <- function(dat) f_ML(dat, "Reg")
fPMM1 <- function(dat) f_ML(dat, "PMM1")
