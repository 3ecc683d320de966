"""What `impute` returns."""

import os
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from pmmbridge import io
from pmmbridge.design import Design
from pmmbridge.errors import PmmError, warn
from pmmbridge.evidence import explanation, sensitivity, validation
from pmmbridge.imputation.obeying import compliance
from pmmbridge.report import checks
from pmmbridge.results import output, release
from pmmbridge.results.adjustment import Adjustment


class Imputation(Adjustment):
    """The result of `impute`."""

    _validation: pd.DataFrame | None = None

    @cached_property
    def data(self) -> Any:
        """The input, completed, with its index, order and dtypes. With m > 1, the first file."""
        return io.like(output.completed(self._run, self._run.first), self._original)

    @cached_property
    def datasets(self) -> list[Any]:
        """All m completed files."""
        files = (output.completed(self._run, file) for file in self._run.files[1:])
        return [self.data, *(io.like(frame, self._original) for frame in files)]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """True where a value of `data` was filled in."""
        return output.flags(self._run, self._run.first)

    @cached_property
    def donors(self) -> pd.DataFrame:
        """Each filled value's variable, recipient, donor, distance in score (and file), and `how`.

        That is donated, deduced, prorated, bounded or kept. Deduced and bounded ones have no donor.
        Rows are named by the id, else by the index if it is unique, else by position from 0.
        """
        return output.donors(self._run)

    @cached_property
    def edits(self) -> pd.DataFrame:
        """The rules that completed records obey.

        Returns:
            Each `rule`, its `source` (declared or found), the rows whose own answers break it
            (`observed_failures`), and those in which filled values do (`imputed_failures`).

        Examples:
            >>> import pmmbridge as pb
            >>> table = pd.DataFrame({"Age": [30, 40, 50, 60], "Onset": [None, 35, 20, 55]})
            >>> pb.impute(table, edits=["Onset <= Age"]).edits
                       rule    source  observed_failures  imputed_failures
            0  Onset <= Age  declared                  0                 0
        """
        return compliance.edit_table(self._run)

    @property
    def donor_use(self) -> pd.DataFrame:
        """How often each donor was used: variable, donor, uses."""
        counts = self.donors.groupby(["variable", "donor"], sort=False).size()
        return counts.rename("uses").reset_index()

    def long(self) -> pd.DataFrame:
        """The input and the m files, stacked with `.imp` and `.id` for `mice::as.mids`.

        Returns:
            One table, in which `.imp` is 0 for the input.

        Examples:
            >>> import pmmbridge as pb
            >>> table = pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]})
            >>> pb.impute(table, m=2).long()[".imp"].unique().tolist()
            [0, 1, 2]
        """
        return output.long(self._run, audited_too=False)

    def write(self, path: str | os.PathLike, overwrite: bool = True, donors: bool = True) -> None:
        """Save the completed file, with `<target>_imputed` and `<target>_donor` columns.

        The ending picks the format. With m > 1 the file is in the long form of `long`.
        `donors=False` leaves out the donors' ids.

        Examples:
            >>> import pmmbridge as pb, tempfile
            >>> table = pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     pb.impute(table).write(f"{folder}/completed.csv")
            ...     pb.read(f"{folder}/completed.csv").columns.tolist()
            ['x', 'y', 'y_imputed', 'y_donor']
        """
        run = self._run
        if self.m > 1:
            frame = output.long(run, audited_too=True, donors=donors)
        else:
            frame = output.audited(run, run.first, donors)
        io.write(frame, path, overwrite=overwrite)

    def release(
        self,
        path: str | os.PathLike,
        layout: Literal["replicates", "stata", "sas", "mice"] = "replicates",
        m: int | None = None,
        overwrite: bool = True,
    ) -> Design:
        """Save a file from which other software gets standard errors that include the filling.

        It has flags and no donors. `<path>.note.md` tells analysts what to type.

        Args:
            layout: With replicates, a record with gaps has several rows that share its weight, and
                replicate weights carry the design and the imputation. The others stack the
                completed files for `mi import`, `proc mianalyze` and `mice::as.mids`.
            m: The number of completed files. By default they are those that the estimates pool.

        Returns:
            The design of the file or, in a stack, of each completed file.

        Examples:
            >>> import pmmbridge as pb, tempfile
            >>> imp = pb.impute("examples/survey.csv", "Income", design=pb.Design("Weight"))
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     print(imp.release(f"{folder}/public.csv"))
            weights Weight, 336 fay replicates
        """
        return release.write(self._run, path, layout, m, overwrite)

    def validate(self, hide: float = validation.HIDE) -> pd.DataFrame:
        """Hide known values as this file's gaps fall, fill them, and compare with the truth.

        A warning names the targets that fail.

        Args:
            hide: The share of each target's known values to hide. A small file has several rounds.

        Returns:
            For the hidden `cells`, a row for each `variable` and `statistic`: its `truth`, its
            `estimate` from the filled values, their difference's `se`, the `miss` in standard
            deviations, a `p_value` that allows for the whole table, and whether it `passed`.
            `attrs` list the targets that `failed`, and the `untested` ones with too few values.

        Examples:
            >>> import pmmbridge as pb
            >>> pb.impute("examples/survey.csv", "Income").validate().attrs["failed"]
            []
        """
        self._validation = validation.validate(self._run, hide)
        for verdict in validation.verdicts(self._validation):
            warn(verdict)
        return self._validation.copy()

    def sensitivity(
        self,
        variable: Hashable,
        shift: float | Sequence[float] | None = None,
        by: object = None,
        where: str | None = None,
        of: Hashable | None = None,
        plot: str | os.PathLike | None = None,
        overwrite: bool = True,
    ) -> pd.DataFrame:
        """A target's mean, if its nonrespondents differ by a shift from what was filled in.

        Args:
            shift: In the variable's own units, or in log odds for a yes-or-no answer. By default
                there are five, up to about half a standard deviation or to 1 in log odds.
            of: A column that is derived from the target, to estimate in its place.
            plot: A .png, .pdf or .svg file, in which to draw the estimates against the shift.

        Returns:
            The table of `mean`, with a row for each `shift` and domain. For a category it is that
            of `proportion`, at the `level` whose odds are shifted: yes, or else the last.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]}))
            >>> imp.sensitivity("y", shift=[0, 2]).estimate.diff().round(6).tolist()
            [nan, 0.25]
        """
        if plot is None:
            return sensitivity.shifted_estimates(self._run, variable, shift, by, where, of)
        from pmmbridge.report import figures, page

        page.check_path(plot, overwrite, "plot")
        table = self.sensitivity(variable, shift, by, where, of)
        with io.atomic(plot, overwrite) as draft:
            figures.figure(checks.shifts(table)).savefig(draft)
        return table

    def explain(self, row: Hashable, variable: Hashable) -> pd.DataFrame:
        """Why one cell of `data` got its value. The row is named as in `donors`.

        Returns:
            Its pool, likeliest first: each `donor` with its `value`, `score` and `probability`,
            and whether it was `chosen`. `attrs` hold the cell's own `value` and `score`, `how` it
            was filled, and the `edits` that rule out some answer for it.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute(pd.DataFrame({"x": range(8), "y": [1, 5, 2, 6, 3, 7, 4, None]}))
            >>> imp.explain(7, "y").query("chosen").value.tolist() == [imp.data.y[7]]
            True
        """
        return explanation.explain(
            self._run, output.completed(self._run, self._run.first), row, variable
        )

    def _validation_to_report(self) -> pd.DataFrame | None:
        if self._validation is None and any(len(f.rows) for f in self._run.first.fills.values()):
            try:
                self._validation = validation.validate(self._run, validation.HIDE)
            except PmmError as refusal:
                warn(f"The report has no validation. {refusal.template}")
        return self._validation
