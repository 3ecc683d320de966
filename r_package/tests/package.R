# What is R's own: types, formulas, designs and conditions. parity/ compares the results with Python's.
library(pmmbridge)

refusal <- function(code) tryCatch({ code; stop("It was not refused.") }, pmm_error = identity)
refused <- function(code, words) {
  message <- conditionMessage(refusal(code))
  if (!grepl(words, message, fixed = TRUE)) stop("Refused in other words: ", message)
}
close_to <- function(a, b) stopifnot(all.equal(as.vector(a), as.vector(b), tolerance = 1e-9))

set.seed(1)
n <- 120
with_gaps <- function(values) replace(values, sample(n, 15), NA)

## Every type comes back as it went, with observed values in its gaps.
typed <- data.frame(
  x = rnorm(n),
  double = with_gaps(structure(rnorm(n), label = "Gr\u00f6\u00dfe", format.stata = "%9.0g")),
  integer = with_gaps(rpois(n, 3)),
  logical = with_gaps(runif(n) < 0.5),
  factor = with_gaps(factor(sample(c("z", "NA", "\u00e9"), n, TRUE), c("z", "unused", "NA", "\u00e9"))),
  ordered = with_gaps(ordered(sample(c("low", "high"), n, TRUE), c("low", "high"))),
  text = with_gaps(sample(c("a b", "\u4e2d"), n, TRUE)),
  date = with_gaps(as.Date("2020-01-01") + sample(40, n, TRUE)),
  time = with_gaps(as.POSIXct("2020-03-28", tz = "Europe/Paris") + 3600 * sample(72, n, TRUE)),
  span = with_gaps(as.difftime(sample(30, n, TRUE) / 2, units = "hours")),
  row.names = paste0("person", n:1)
)
typed$labelled <- structure(
  with_gaps(sample(c(1, 2), n, TRUE)), labels = c(yes = 1, no = 2), class = "haven_labelled"
)
targets <- names(typed)[-1]
typed$untouched <- c(NA, NaN, rnorm(n - 2))
typed$list <- I(as.list(seq_len(n)))
imp <- impute(typed, targets, "x", m = 2, learner = "linear")
for (file in 1:2) {
  completed <- as.data.frame(imp, file = file)
  expected <- typed
  gifts <- imp$donors[imp$donors$file == file, ]
  for (name in targets) {
    gift <- gifts[gifts$variable == name, ]
    stopifnot(identical(gift$recipient, which(is.na(unclass(typed[[name]])))))
    expected[[name]][gift$recipient] <- typed[[name]][gift$donor]
  }
  stopifnot(identical(completed, expected))
}
stopifnot(identical(as.list(imp$flags[targets]), lapply(typed[targets], function(x) as.vector(is.na(x)))))
stopifnot(identical(levels(mean(imp, ~x, by = ~ordered)$ordered), c("low", "high")))
refused(as.data.frame(imp, file = 3), "from 1 to m")
first <- which(is.na(typed$date))[1]
stopifnot(identical(attr(explain(imp, first, ~date), "value"), as.data.frame(imp)$date[first]))
observed <- which(!is.na(typed$date))[1]
refused(explain(imp, observed, ~date), paste0("observed in the row ", observed, ","))

## A saved result keeps working.
saved <- unserialize(serialize(imp, NULL))
stopifnot(identical(as.data.frame(saved), as.data.frame(imp)))
stopifnot(identical(suppressMessages(saved$donors), imp$donors))

## A formula means what it means in R, however it is nested.
plain <- data.frame(
  a = runif(n, 1, 2), b.c = runif(n, 1, 2), class = sample(3, n, TRUE), gappy = with_gaps(rnorm(n)),
  `two words` = sample(c("it's", "a\\b", "\"c\""), n, TRUE), day = as.Date("2020-01-01") + seq_len(n),
  third = rnorm(n), check.names = FALSE
)
nothing <- impute(plain, character())
limit <- 1.5
one_of <- function(...) ...elt(sample(...length(), 1))
number <- function(depth) {
  if (!depth) return(one_of(quote(a), quote(b.c), quote(class), quote(limit), -0.1, 1 / 3))
  one_of(
    call(one_of("+", "-", "*"), number(depth - 1), number(depth - 1)),
    call("/", number(depth - 1), bquote(a * b.c)),
    call("^", number(depth - 1), quote(class)),
    call("-", number(depth - 1)),
    call("*", condition(depth - 1), number(depth - 1)),
    call("ifelse", condition(depth - 1), no = number(depth - 1), yes = number(depth - 1))
  )
}
condition <- function(depth) {
  if (!depth) {
    return(one_of(
      quote(is.na(gappy)), quote(class %in% 1:2), quote(`two words` %in% c("it's", "a\\b")),
      quote(`two words` != "\"c\""), quote(day > as.Date("2020-02-01"))
    ))
  }
  one_of(
    call(one_of("&", "|", "=="), condition(depth - 1), condition(depth - 1)),
    call("!", condition(depth - 1)),
    call(one_of("<", ">="), number(depth - 1), quote(sqrt(a)))
  )
}
for (trial in 1:60) {
  code <- call("*", quote(a), one_of(number(3), condition(3)))
  close_to(total(respondents(nothing), eval(call("~", code)))$estimate, sum(eval(code, plain)))
}
close_to(mean(nothing, ~ a + I(a + b.c))$estimate, with(plain, c(mean(a), mean(a + b.c))))
stopifnot(identical(mean(nothing, list(~ a + class, "b.c"))$variable, c("a", "class", "b.c")))
groups <- ~ cut(class, c(-Inf, 2, Inf), right = FALSE)
close_to(total(nothing, groups)$estimate, table(eval(groups[[2]], plain)))
for (model in c(a ~ (b.c + class + third)^2 - class:third, I(a - b.c) ~ 0 + factor(class) / I(third^2), a ~ 1)) {
  close_to(regression(nothing, model)$estimate, coef(lm(model, plain)))
}
close_to(round(regression(nothing, a > 1.5 ~ b.c, quasibinomial())$estimate, 5),
         round(coef(glm(a > 1.5 ~ b.c, binomial, plain)), 5))
refused(mean(nothing, ~a, by = ~ cut(class, c(0, 2, 3))), "right = FALSE")
refused(mean(nothing, ~a, where = ~ gappy == NA), "is.na()")
refused(mean(nothing, ~a, subset = ~ a > 1), "Unused argument (subset")
refused(mean(nothing, ~ a > limt), "'limt'")
refused(regression(nothing, a > 1.5 ~ b.c, binomial("probit")), "logit")
refused(regression(nothing, a ~ b.c + offset(class)), "offset")
middle <- median(plain$a)
refused(mean(nothing, ~ sqrt(a - middle)), "ifelse(c, a, b)")
refused(mean(nothing, ~a, where = ~ a == 1 | 2), "%in% c(1, 2)")
refused(quantile(nothing, ~a, 50), "probs must be")
refused(as_svrepdesign(nothing, m = 1e8), "Use m = ")
refused(estimate(nothing, function(table, weights) 1:2), "distinct names")

## Refusals count rows from 1, whatever their names, and their remedies can be pasted.
faulty <- refusal(impute(transform(typed[n:1, 1:3], x = replace(x, c(1, 7), Inf))))
stopifnot(identical(faulty$rows, c(1L, 7L)), faulty$column == "x", grepl("rows 1, 7", faulty$message))
coded <- data.frame(x = rnorm(n), `if` = replace(rpois(n, 3), 1:20, 99), check.names = FALSE)
remedy <- sub(".*?give (missing_codes = [^\n]*)\\.\n.*", "\\1", refusal(impute(coded))$message)
stopifnot(!99 %in% as.data.frame(eval(str2lang(paste0("impute(coded, ", remedy, ")"))))$`if`)
stopifnot(!99 %in% as.data.frame(do.call(impute, c(list(coded), suggest(coded))))$`if`)
stopifnot(99 %in% as.data.frame(impute(coded, missing_codes = list(`if` = NULL)))$`if`)
asked <- data.frame(x = replace(rnorm(n), 1:5, NA), y = replace(rnorm(n), 3:9, NA), area = 1:n %% 2)
noted <- suppressWarnings(impute(asked, "y", universe = list(y = ~ x > -1), method = "hotdeck"))
stopifnot(grepl('method = "pmm"', c(noted$notes, tail(capture.output(noted), 1)), fixed = TRUE))
refused(impute(asked, constant_within = list(y = ~area)), "a svydesign with ids = ~area")
refused(impute(coded, universe = ~ x > 0), "one entry for each column")
refused(impute(coded, find_edits = NA), "find_edits cannot be NA")
refused(impute(as.matrix(coded)), "class matrix")
refused(total(coded), "result of impute()")

## With nothing to fill, every design gives survey's standard errors, or is refused by name.
if (requireNamespace("survey", quietly = TRUE)) {
  data(api, package = "survey")
  svydesign <- survey::svydesign
  stratified <- svydesign(~1, strata = ~stype, weights = ~pw, fpc = ~fpc, data = apistrat)
  clustered <- svydesign(~dnum, weights = ~pw, fpc = ~fpc, data = apiclus1)
  two_stage <- svydesign(~ dnum + snum, fpc = ~ fpc1 + fpc2, data = apiclus2)
  jackknife <- survey::as.svrepdesign(clustered)
  kinds <- data.frame(stype = c("E", "H", "M"), Freq = c(4421, 755, 1018))
  multipliers <- cbind(apiclus1, k = weights(jackknife))
  designs <- list(
    stratified, clustered, jackknife,
    svydesign(~1, strata = ~stype, fpc = ~fpc, data = apistrat),
    svydesign(~dnum, strata = apistrat$stype, probs = 1 / apistrat$pw, nest = TRUE, data = apistrat),
    svydesign(~ dnum + snum, weights = ~ I(pw / 3), data = apiclus2),
    update(clustered, pw = 1, dnum = snum),
    subset(stratified, stype != "E"),
    subset(svydesign(~dnum, weights = ~pw, data = apiclus1), stype == "E"),
    subset(jackknife, stype == "H"),
    survey::postStratify(jackknife, ~stype, kinds),
    survey::as.svrepdesign(stratified, mse = TRUE),
    suppressWarnings(survey::as.svrepdesign(two_stage, "mrbbootstrap", replicates = 20)),
    survey::svrepdesign(
      data = multipliers, repweights = "^k[.]", weights = ~pw, combined.weights = FALSE,
      type = "other", scale = 0.5, rscales = 1:15 / 8, degf = 9
    )
  )
  for (design in designs) {
    ours <- total(impute(design, character(), character()), ~api00)
    theirs <- survey::svytotal(~api00, design)
    close_to(c(ours$estimate, ours$se), c(coef(theirs), survey::SE(theirs)))
  }
  stopifnot(ours$df == 9)

  lonely <- svydesign(~1, strata = ~ I(seq_along(pw) == 1), weights = ~pw, data = apistrat)
  refused(impute(lonely, character()), "survey.lonely.psu")
  options(survey.lonely.psu = "adjust")
  close_to(mean(impute(lonely, character()), ~api00)$se, survey::SE(survey::svymean(~api00, lonely)))

  refused(impute(two_stage), "multistage")
  refused(impute(survey::postStratify(clustered, ~stype, kinds)), "post-stratified")
  refused(impute(subset(stratified, api00 > 600)), "subset")
  refused(impute(svydesign(~1, fpc = ~ I(1 / pw), pps = "brewer", data = apistrat)), "pps")
  refused(impute(survey::twophase(list(~1, ~1), subset = ~ I(api00 > 600), data = apistrat)), "twophase")
}
