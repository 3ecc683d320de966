\name{estimates}
\alias{estimates}
\alias{mean.pmm_analysis}
\alias{quantile.pmm_analysis}
\alias{total}
\alias{proportion}
\alias{ratio}
\alias{contrast}
\alias{regression}
\alias{estimate}
\alias{respondents}
\title{Estimates whose standard errors include the design and the nonresponse}
\description{
Each takes the result of \code{\link{impute}} or \code{\link{reweight}}. Given \code{respondents(x)},
they use the respondents alone, for comparison.
}
\usage{
\method{mean}{pmm_analysis}(x, variable = NULL, by = NULL, where = NULL, standardize = NULL, ...)

\method{quantile}{pmm_analysis}(x, variable = NULL, probs = 0.5, by = NULL, where = NULL, ...)

total(x, variable = NULL, by = NULL, where = NULL)

proportion(x, variable = NULL, by = NULL, where = NULL, standardize = NULL)

ratio(x, numerator, denominator, by = NULL, where = NULL, standardize = NULL)

contrast(x, variable = NULL, by = NULL, reference = NULL, where = NULL,
         standardize = NULL)

regression(x, formula, family = "gaussian", where = NULL)

estimate(x, statistic, by = NULL, where = NULL, columns = NULL)

respondents(x)
}
\arguments{
\item{x}{A result.}
\item{variable, numerator, denominator}{Names, or a formula of columns and expressions. As in survey,
\code{~ a + b} is two variables and \code{~ I(a + b)} their sum. A condition's mean is a share. By
default, the targets. A column with gaps that was no target is described by its respondents.}
\item{by}{Columns or expressions whose groups each get a row.}
\item{where}{A rule, as in \code{\link{impute}}, for a subpopulation. The design stays whole.}
\item{standardize}{A standard population for one grouping: \code{list(Sex = c(f = 0.5, m = 0.5))}.}
\item{probs}{The quantiles' probabilities.}
\item{reference}{The group that the others are compared with. By default, the first.}
\item{formula}{A model, as for \code{\link{glm}}.}
\item{family}{gaussian, binomial or poisson, as a name or as for \code{\link{glm}}, with its usual link.}
\item{statistic}{A function of a data frame and its rows' weights, which gives a number or named
numbers. It is run on every completed file, under replicate weights.}
\item{columns}{The columns that \code{statistic} uses. It then gets only the rows that have them all.}
\item{...}{Must be empty.}
}
\value{
A data frame with \code{variable}; any groups, \code{level} or \code{term}; \code{estimate},
\code{se}, \code{lower} and \code{upper} (95\%), \code{df}, \code{n} and \code{imputed}; and, where
they apply, \code{deff}, \code{p_value}, \code{files} and \code{base}. Up to 1,000 rows, its attribute
\code{covariance} holds the covariance of the estimates.
}
\examples{
imp <- impute(airquality, "Ozone")
mean(imp, ~Ozone, by = ~ Temp > 80)
mean(imp, ~ Ozone > 60, where = ~ Month \%in\% 7:8)
mean(respondents(imp), ~Ozone)
quantile(imp, ~Ozone, c(0.25, 0.75))
total(imp, ~Ozone)
proportion(imp, ~ cut(Ozone, c(-Inf, 30, 60, Inf), right = FALSE))
ratio(imp, ~Ozone, ~Wind)
contrast(imp, ~Ozone, by = ~ Temp > 80)
regression(imp, I(Ozone > 40) ~ Wind, binomial)

geometric <- function(table, weights) exp(weighted.mean(log(table$Ozone), weights))
estimate(imp, geometric, columns = "Ozone")
}
