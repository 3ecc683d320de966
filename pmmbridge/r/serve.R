# What the worker can be asked. Arguments arrive as R values, never as code.

# Calls one of the functions below, and returns its value or its error, with its warnings.
serve <- function(name, arguments) {
  warnings <- character()
  keep <- function(condition) {
    # The method is defined by functions that tidymodels now calls deprecated.
    if (!inherits(condition, "lifecycle_warning_deprecated")) {
      warnings <<- union(warnings, conditionMessage(condition))
    }
    tryInvokeRestart("muffleWarning")
  }
  answer <- tryCatch(
    list(value = withCallingHandlers(do.call(name, arguments), warning = keep)),
    packageNotFoundError = function(condition) list(missing = condition$package),
    error = function(condition) list(error = conditionMessage(condition))
  )
  c(answer, list(warnings = warnings))
}

run_reference <- function(values, rows, method, seed) {
  prepare(method)
  started <- Sys.time()
  stages <- pmm_stages(matrix(values, rows), method, seed)
  c(stages, seconds = seconds_since(started))
}

run_original <- function(values, rows, method, files) {
  prepare(method)
  original_stages(load_original(files), matrix(values, rows), method)
}

# Loading is start-up, so it comes before the clock. A failed search may leave another generator.
prepare <- function(method) {
  lapply(pmm_packages[[method]], loadNamespace)
  RNGkind("default", "default", "default")
}

versions <- function(packages) {
  version_of <- function(package) {
    if (package == "R") return(format(getRversion()))
    if (nzchar(system.file(package = package))) format(packageVersion(package)) else "not installed"
  }
  list(
    packages = sapply(packages, version_of, simplify = FALSE),
    platform = R.version$platform,
    blas = extSoftVersion()[["BLAS"]]
  )
}
