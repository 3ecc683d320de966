\name{impute}
\alias{impute}
\alias{reweight}
\alias{suggest}
\title{Fill a survey's gaps, or weight its respondents up}
\description{
\code{impute} gives each gap the value of a respondent with a similar score. \code{reweight} fills
nothing, and adjusts the weights. \code{suggest} drafts the arguments from the data, for you to check
against the questionnaire.
}
\usage{
impute(data, targets = NULL, predictors = NULL, id = NULL, learner = "auto",
       method = "pmm", donors = 20, m = 1, seed = 1, classes = NULL, universe = NULL,
       missing_codes = NULL, categorical = NULL, propensity = NULL, n_jobs = -1,
       extrapolate = NULL, edits = NULL, derived = NULL, together = NULL,
       constant_within = NULL, find_edits = TRUE, keep = NULL)

reweight(data, targets = NULL, predictors = NULL, id = NULL, learner = "auto",
         method = "aipw", propensity = NULL, seed = 1, universe = NULL,
         missing_codes = NULL, categorical = NULL, n_jobs = -1, extrapolate = NULL)

suggest(data, targets = NULL, predictors = NULL, id = NULL, universe = NULL,
        missing_codes = NULL, categorical = NULL, extrapolate = NULL)
}
\arguments{
\item{data}{A design from \code{survey::svydesign} or \code{survey::svrepdesign}, or a data frame,
which counts as a simple random sample.}
\item{targets}{The columns to fill, as names or as in \code{~ Income + Rent}. By default, every column
with gaps. \code{character()} fills nothing.}
\item{predictors}{By default, every other column but the id, the design's columns and text that looks
like an identifier. They may have gaps.}
\item{id}{The column that names rows. Without it, a row is named by its position.}
\item{learner}{The model of the scores, such as \code{"auto"}, \code{"linear"}, \code{"gam"},
\code{"forest"}, \code{"xgboost"}, \code{"lasso"} or \code{"superlearner"}.}
\item{method}{For \code{impute}, \code{"pmm"}, \code{"hotdeck"}, \code{"regression"} or
\code{"residual"}. For \code{reweight}, \code{"aipw"} or \code{"propensity"}.}
\item{donors}{How many respondents nearest in score share a recipient.}
\item{m}{The number of completed files.}
\item{seed}{One seed gives one result, in any row order. R's own generator is not used.}
\item{classes}{Columns whose groups donors may not cross.}
\item{universe}{For a target, the rule under which it was asked: \code{list(Job = ~ Age >= 16)}.}
\item{missing_codes}{For a column, the values that stand for no answer: \code{list(Hours = c(98, 99))}.
An empty entry says that values which look like codes are real.}
\item{categorical}{Numeric columns whose numbers are codes for categories.}
\item{propensity}{The learner of the probability of responding.}
\item{n_jobs}{The cores to use; -1 is all. It never changes the result.}
\item{extrapolate}{Targets to fill even in a group in which nobody answered.}
\item{edits}{Rules that filled rows must obey: \code{list(~ Low <= Income, ~ Gas + Oil == Total)}.}
\item{derived}{Columns that are computed, never donated: \code{list(BMI = ~ Weight / Height^2)}.}
\item{together}{Sets of columns whose gaps in a row share one donor: \code{list(~ Poverty + Income)}.}
\item{constant_within}{Columns with one value for each group: \code{list(Rent = ~ Household)}.
If \code{data} has no clusters or replicates, those groups become its clusters.}
\item{find_edits}{Whether to obey also the rules that all observed rows obey.}
\item{keep}{An earlier result, or the path of one that was written, whose fills are kept.}
}
\section{Rules}{
A rule is a one-sided formula. It may use arithmetic, comparisons, \code{&}, \code{|}, \code{!},
\code{\%in\%}, \code{is.na}, \code{ifelse}, \code{log}, \code{exp}, \code{sqrt}, \code{abs} and
\code{cut(x, c(-Inf, 40, 60, Inf), right = FALSE)}. A part that uses no column, such as a variable
of yours, is evaluated in R. Unlike in R, \code{\%in\%} is unknown for a missing value, as \code{==} is.

A rule may also be text, in the Python package's spelling: \code{"Age >= 16 and Region in [1, 2]"}.
}
\section{Designs}{
Weights, strata, first-stage clusters and their fpc are used, with the option
\code{survey.lonely.psu}; so is every kind of replicate weight. These are refused, with the remedy:
calibrated, raked or post-stratified designs without replicates; pps, two-phase, multiframe and
database designs; an fpc at a later stage; and a subset that has lost sampling units.
}
\note{
survey has a \code{reweight} too, and Hmisc an \code{impute}. With those attached, write
\code{pmmbridge::reweight} and \code{pmmbridge::impute}.
}
\value{
\code{impute} and \code{reweight} give a \link[=pmm_result]{result}. \code{suggest} gives a list of
arguments, which prints with the evidence for each.
}
\examples{
imp <- impute(airquality, ~ Ozone + Solar.R)
imp

ruled <- impute(airquality, "Ozone", edits = ~ Ozone <= 2 * Temp, derived = list(Log = ~ log(Ozone)))
ruled$edits

options <- suggest(airquality, "Ozone", extrapolate = "Ozone")
options
do.call(impute, c(list(airquality), options))

mean(reweight(airquality, "Ozone"))

if (requireNamespace("survey", quietly = TRUE)) {
  data(api, package = "survey")
  design <- survey::svydesign(~dnum, weights = ~pw, fpc = ~fpc, data = apiclus1)
  mean(impute(design, ~avg.ed, predictors = ~ api00 + meals + ell))
}
}
