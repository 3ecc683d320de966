"""The estimates that `impute` and `reweight` both offer, as tidy tables."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, Literal

import pandas as pd

from pmmbridge.columns import as_list
from pmmbridge.errors import PmmError, argument, choose
from pmmbridge.imputation.completed import EstimateFiles, Relations
from pmmbridge.imputation.run import Run
from pmmbridge.inference import statistics
from pmmbridge.inference.arguments import Arguments, Standard
from pmmbridge.inference.formula import parse_formula
from pmmbridge.inference.functions import Function, replicated
from pmmbridge.inference.plan import Plan
from pmmbridge.inference.quantities import Quantity
from pmmbridge.inference.regression import FAMILIES, LINEAR
from pmmbridge.inference.tables import Block, tidy
from pmmbridge.parallel import serial_algebra


class Analysis:
    """Estimates whose standard errors include the design and the nonresponse.

    A variable, a `by` or a `where` is a column or an expression, such as "log(Income)". `by` gives
    a row for each domain, and `where` narrows the estimate to a subpopulation. `standardize` maps
    one grouping to a standard population's share, or count, for each of its groups.

    Every table has `variable`; any `by`, `level` or `term`; `estimate`, `se`, `lower`, `upper`
    (95%), `df`, `n` and `imputed`; and, where they apply, `deff`, `p_value`, `files` and `base`.
    Its `attrs` hold `covariance`, `nonresponse_share` and `variance`: pooled or linearised.
    """

    def __init__(self, run: Run, respondents_only: bool = False) -> None:
        self._run, self._respondents_only = run, respondents_only

    @property
    def respondents(self) -> "Analysis":
        """The same statistics from the respondents alone, for comparison.

        Returns:
            An object with the same methods.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, None, 3, 9]}), "y")
            >>> imp.respondents.mean("y").estimate.item()
            4.0
        """
        return Analysis(self._run, respondents_only=True)

    def mean(
        self,
        variable: object = None,
        by: object = None,
        where: str | None = None,
        standardize: Standard | None = None,
    ) -> pd.DataFrame:
        """The mean of one or several variables, by default the targets. A condition's is a share.

        Returns:
            A row for each variable and domain.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.mean("x > 2", where="x > 0")[["estimate", "n"]]
               estimate  n
            0       0.6  5
        """
        return _table(
            block
            for outcome in self._arguments.numbers(variable, "mean")
            for block in statistics.sums(
                self._plan([outcome], by, where, standardize), outcome.name, statistics.ones
            )
        )

    def total(
        self, variable: object = None, by: object = None, where: str | None = None
    ) -> pd.DataFrame:
        """The population total or, for a category, the count at each level.

        Returns:
            A row for each variable, level and domain.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.total("x").estimate.item()
            15.0
        """

        def blocks(outcome: Quantity) -> Iterator[Block]:
            if outcome.is_categorical and not outcome.is_numeric:
                plan = self._plan([outcome], by, where, levels=[outcome])
                return statistics.sums(plan, outcome.name, None, self._levels(plan))
            outcome.require_numbers("total")
            return statistics.sums(self._plan([outcome], by, where), outcome.name, None)

        return _table(
            block for outcome in self._arguments.outcomes(variable) for block in blocks(outcome)
        )

    def proportion(
        self,
        variable: object = None,
        by: object = None,
        where: str | None = None,
        standardize: Standard | None = None,
    ) -> pd.DataFrame:
        """The share at each level, with Korn and Graubard's interval.

        Returns:
            A row for each variable, `level` and domain.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.proportion("cut(x, [3])").level.tolist()
            ['under 3', '3 and over']
        """

        def blocks(outcome: Quantity) -> Iterator[Block]:
            plan = self._plan([outcome], by, where, standardize, levels=[outcome])
            return statistics.sums(plan, outcome.name, statistics.ones, self._levels(plan))

        return _table(
            block for outcome in self._arguments.outcomes(variable) for block in blocks(outcome)
        )

    def quantile(
        self,
        variable: object = None,
        q: float | Sequence[float] = 0.5,
        by: object = None,
        where: str | None = None,
    ) -> pd.DataFrame:
        """Quantiles, with Woodruff's interval.

        Returns:
            A row for each variable, q (in `level`) and domain.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.quantile("x", [0.5, 0.75]).estimate.tolist()
            [2.0, 4.0]
        """
        shares = as_list(q)
        if not shares or not all(isinstance(s, Real) and 0 <= float(s) <= 1 for s in shares):
            raise PmmError(
                f"{argument('q')} must be between 0 and 1, such as 0.5 for the median, not {q!r}."
            )
        return _table(
            block
            for outcome in self._arguments.numbers(variable, "quantile")
            for block in statistics.quantiles(
                self._plan([outcome], by, where, is_linear=False), shares
            )
        )

    def ratio(
        self,
        numerator: object,
        denominator: object,
        by: object = None,
        where: str | None = None,
        standardize: Standard | None = None,
    ) -> pd.DataFrame:
        """One total over another, on the rows that have both.

        Returns:
            A row for each numerator and domain.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.ratio("x", "x > 2").estimate.item()
            5.0
        """
        divisor = self._arguments.vocabulary.quantity(denominator, "denominator")
        divisor.require_numbers("ratio")
        return _table(
            block
            for outcome in self._arguments.numbers(numerator, "ratio")
            for block in statistics.sums(
                self._plan([outcome, divisor], by, where, standardize),
                f"{outcome.operand} / {divisor.operand}",
                divisor.values,
            )
        )

    def contrast(
        self,
        variable: object = None,
        by: object = None,
        reference: object = None,
        where: str | None = None,
        standardize: Standard | None = None,
    ) -> pd.DataFrame:
        """Each domain's mean less that of the `reference` domain, which is by default the first.

        Returns:
            A row for each variable and other domain, with the `p_value` of no difference.
            `attrs["reference"]` names the reference.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.contrast("x", by="x > 2").estimate.item()
            3.0
        """
        if not as_list(by):
            raise PmmError(f"A contrast compares domains. Name them with {argument('by')}.")
        plans = [
            self._plan([y], by, where, standardize)
            for y in self._arguments.numbers(variable, "mean")
        ]
        if reference is None:
            reference = [labels[0] for labels in plans[0].domains.labels.values()]
        table = _table(statistics.differences(p, p.domains.place(reference)) for p in plans)
        table.attrs["reference"] = plans[0].domains.names[plans[0].domains.place(reference)]
        return table

    def regression(
        self,
        formula: str,
        family: Literal["gaussian", "binomial", "poisson"] = "gaussian",
        where: str | None = None,
    ) -> pd.DataFrame:
        """A regression, as in "y ~ age + sex", on the rows that have every regressor.

        Returns:
            A row for each `term`, with its `p_value`. The binomial family's coefficients are
            logarithms of odds ratios, and Poisson's of rate ratios.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.regression("(y > 3) ~ x", family="binomial").term.tolist()
            ['(Intercept)', 'x']
        """
        chosen = FAMILIES[choose(family, FAMILIES, "family")]
        parsed = parse_formula(formula, self._arguments.vocabulary)
        if chosen is not FAMILIES["binomial"] or not parsed.response.is_categorical:
            parsed.response.require_numbers("regression")
        plan = self._plan(
            [parsed.response],
            None,
            where,
            regressors=parsed.regressors,
            levels=[factor.quantity for factor in parsed.factors if factor.is_category],
            is_linear=chosen is LINEAR,
        )
        with serial_algebra():
            return tidy([statistics.coefficients(plan, parsed, chosen)])

    def estimate(
        self,
        function: Function,
        by: object = None,
        where: str | None = None,
        columns: object = None,
    ) -> pd.DataFrame:
        """Any statistic, by running `function` on each completed file under replicate weights.

        Args:
            function: It takes a pandas table and an array of its rows' weights, and gives a number
                or a Series.
            columns: The columns that it uses. Its table then has only these, and only the rows
                that have them all. By default it has every column, with any gaps that remain.

        Returns:
            A row for each domain and, for a Series, each `term`.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(6), "y": [1, 5, 2, 6, 3, 7]}), [])
            >>> imp.estimate(lambda table, weights: weights @ table.x**2).estimate.item()
            55.0
        """
        if not callable(function):
            raise PmmError("estimate needs a function of a table and its weights.")
        read = self._arguments
        named = read.whole_table() if columns is None else read.outcomes(columns)
        if columns is not None and any(quantity.expression for quantity in named):
            raise PmmError(f"{argument('columns')} takes names, and no expressions.")
        plan = self._plan(named, by, where, is_linear=False)
        with serial_algebra():
            names = None if columns is None else [quantity.name for quantity in named]
            return tidy([replicated(plan, function, names)])

    def _draw(self, relations: Relations) -> EstimateFiles:
        return self._run.files_for(relations)

    def _plan(
        self,
        outcomes: Sequence[Quantity],
        by: object,
        where: str | None,
        standardize: Standard | None = None,
        **kind: Any,
    ) -> Plan:
        question = self._arguments.question(outcomes, by, where, standardize, **kind)
        return Plan(question, None if self._respondents_only else self._draw)

    def _levels(self, plan: Plan) -> pd.Series:
        return plan.levels

    @property
    def _arguments(self) -> Arguments:
        return Arguments(self._run)


def _table(blocks: Iterable[Block]) -> pd.DataFrame:
    with serial_algebra():
        return tidy(list(blocks))
