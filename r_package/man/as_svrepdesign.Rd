\name{as_svrepdesign}
\alias{as_svrepdesign}
\alias{as_mids}
\title{Go on in survey or mice}
\description{
\code{as_svrepdesign} gives one design whose replicate weights carry both the sampling and the
imputation, so that survey's own functions give standard errors that include both. \code{as_mids}
gives the completed files as mice holds them.
}
\usage{
as_svrepdesign(x, m = NULL)

as_mids(x, m = NULL)
}
\arguments{
\item{x}{The result of \code{\link{impute}}.}
\item{m}{The number of completed files. By default, those that the \link{estimates} pool.}
}
\details{
In the design, an incomplete record has a row for each way in which the files complete it, with a
share of its weight. The column \code{record} ties them together, and \code{fraction} is the share.
So counts of rows, and design effects, are not those of the sample.

If a column that was left out of the \code{predictors} bears on a target, analyses by that
column are flattened, and a warning names it.

A \code{mids} has no design: \code{with(as_mids(x), lm(...))} ignores weights and clusters.
}
\value{A \code{svyrep.design}, or a \code{mids}.}
\examples{
imp <- impute(airquality, "Ozone")
if (requireNamespace("survey", quietly = TRUE)) {
  survey::svyglm(Ozone ~ Wind, as_svrepdesign(imp))
}
if (requireNamespace("mice", quietly = TRUE)) {
  summary(mice::pool(with(as_mids(imp, m = 5), lm(Ozone ~ Wind))))
}
}
