# What impute and reweight return: a Python result, with the job that made it.

PARTS <- list(
  pmm_result = c(
    "targets", "predictors", "dropped", "learners", "propensity", "notes", "method", "learner",
    "m", "seed"
  ),
  pmm_imputation = c("data", "flags", "donors", "donor_use", "edits"),
  pmm_reweighting = "weights"
)

new_result <- function(name, job, class) {
  python <- run_job(name, job)
  state <- list2env(list(name = name, job = job, python = python), parent = emptyenv())
  state$printed <- ask(python, "__repr__")
  if (name == "impute") state$data <- completed(state, 1)
  structure(list(state), class = c(class, "pmm_result", "pmm_analysis"))
}

state_of <- function(x) .subset2(x, 1)
columns_of <- function(x) state_of(x)$job$columns

in_python <- function(x, class = "pmm_analysis") {
  if (!inherits(x, class)) {
    made_by <- if (class == "pmm_imputation") "impute()" else "impute() or reweight()"
    refuse("x must be the result of ", made_by, ", not a ", class(x)[1], ".", argument = "x")
  }
  state <- state_of(x)
  if (reticulate::py_is_null_xptr(state$python)) run_again(state)
  if (inherits(x, "pmm_respondents")) state$python$respondents else state$python
}

# Python's objects do not survive saveRDS, but one seed gives one result.
run_again <- function(state) {
  message("This result was saved, so its job is being run again.")
  again <- list(job = state$job, python = suppressWarnings(run_job(state$name, state$job)))
  if (!is.null(state$data) && !identical(completed(again, 1), state$data)) {
    refuse(
      "The job now fills other values, as it may with other versions of the libraries. ",
      "as.data.frame() still gives the saved file. For anything else, call impute() again."
    )
  }
  state$python <- again$python
}

# The user's own table, with only the filled columns replaced.
completed <- function(state, file) {
  data <- state$job$data
  filled <- ask(bridge(), "filled", list(state$python, file))
  for (name in names(filled)) data[[name]] <- filled[[name]]
  data
}

as.data.frame.pmm_imputation <- function(x, row.names = NULL, optional = FALSE, ..., file = 1) {
  chkDots(...)
  if (length(file) == 1 && file %in% 1) return(state_of(x)$data)
  m <- in_python(x)$m
  if (length(file) != 1 || !file %in% seq_len(m)) {
    refuse("file must be a number from 1 to m, which is ", m, ".", argument = "file")
  }
  completed(state_of(x), file)
}

`$.pmm_result` <- function(x, name) {
  if (!name %in% .DollarNames(x)) return(NULL)
  if (name == "data") return(as.data.frame(x))
  part <- ask(in_python(x), name)
  switch(name,
    flags = part[intersect(columns_of(x), names(part))],
    donors = ,
    donor_use = counted_from_one(part, x),
    part
  )
}

.DollarNames.pmm_result <- function(x, pattern = "") {
  grep(pattern, unlist(PARTS[class(x)], use.names = FALSE), value = TRUE)
}

# Without an id, Python names a row by its position from 0.
counted_from_one <- function(table, x) {
  if (has_id(x)) return(table)
  for (name in intersect(c("recipient", "donor"), names(table))) {
    table[[name]] <- as.integer(table[[name]]) + 1L
  }
  table
}

has_id <- function(x) !is.null(state_of(x)$job$options[["id"]])

weights.pmm_reweighting <- function(object, ...) object$weights

print.pmm_result <- function(x, ...) {
  writeLines(state_of(x)$printed)
  invisible(x)
}

summary.pmm_result <- function(object, ...) {
  tables <- list(learners = object$learners, dropped = object$dropped, edits = object$edits)
  structure(c(overview = state_of(object)$printed, tables), class = "pmm_summary")
}

print.pmm_summary <- function(x, digits = 3, ...) {
  writeLines(x$overview)
  tables <- list(
    "Each model's fit on new rows" = x$learners[names(x$learners) != "params"],
    "Columns that a model did not use" = x$dropped,
    "Edits" = x$edits
  )
  for (title in names(Filter(NROW, tables))) {
    cat("\n", title, ":\n", sep = "")
    print(tables[[title]], digits = digits, row.names = FALSE, ...)
  }
  invisible(x)
}

plot.pmm_result <- function(x, kind = NULL, variable = NULL, ...) {
  chkDots(...)
  options <- list(kind = kind, variable = as_terms(variable, columns_of(x)))
  figure <- ask(in_python(x), "plot", options = options)
  image <- ask(bridge(), "png", list(figure, max(2 * grDevices::dev.size("px")[1], 1600)))
  grid::grid.newpage()
  grid::grid.raster(png::readPNG(image, native = TRUE))
  invisible(x)
}

respondents <- function(x) {
  in_python(x)
  structure(list(state_of(x)), class = c("pmm_respondents", "pmm_analysis"))
}

print.pmm_respondents <- function(x, ...) {
  cat("The respondents alone, for estimates that ignore the nonresponse.\n")
  invisible(x)
}
