"""What the results of `impute` and `reweight` share."""

import os
from collections.abc import Hashable
from typing import TYPE_CHECKING

import pandas as pd

from pmmbridge import io
from pmmbridge.design import Design
from pmmbridge.errors import warn
from pmmbridge.imputation import audit
from pmmbridge.imputation.cautions import cautions, notes
from pmmbridge.imputation.run import Run
from pmmbridge.inference.analysis import Analysis
from pmmbridge.report import diagnostics, gathering
from pmmbridge.results import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Adjustment(Analysis):
    """Estimates under nonresponse, with the record of how they were made."""

    def __init__(self, run: Run, original: object, learner: str) -> None:
        super().__init__(run)
        # Only a Polars frame's types are needed, to give a Polars frame back.
        self._original = original.clear() if io.is_polars(original) else None  # type: ignore[attr-defined]
        for caution in cautions(run):
            warn(caution)
        self.learner = learner
        self.method: str = run.settings.method
        self.seed: int = run.seed
        self.m: int = len(run.files)
        self.design: Design = run.job.design
        self.targets: list[Hashable] = list(run.job.targets)

    @property
    def predictors(self) -> dict[Hashable, list[Hashable]]:
        """For each target, the columns that its model used."""
        return {name: audit.used_predictors(self._run, name) for name in self.targets}

    @property
    def dropped(self) -> pd.DataFrame:
        """For each target, the columns that were not used: variable, column, reason."""
        return audit.dropped_predictors(self._run)

    @property
    def learners(self) -> pd.DataFrame:
        """Each score's fit on new rows: variable, score, learner, weight, rmse, r2, params."""
        return audit.learner_fits(self._run, self.learner)

    @property
    def propensity(self) -> pd.DataFrame:
        """For each target, the response propensity's range, floor and effective sample size."""
        return audit.propensity_diagnostics(self._run)

    @property
    def notes(self) -> list[str]:
        """What the learners want known about their fits."""
        return notes(self._run)

    def plot(self, kind: object = None, variable: object = None) -> "Figure":
        """The report's charts as one matplotlib figure, which `savefig` saves.

        Args:
            kind: One or several of values, scores, gaps, distances and reuse; by default, all
                that the method has. sweeps and sensitivity are drawn only if they are named.
            variable: One or several targets; by default, all.

        Returns:
            The figure, with a panel for each chart.

        Examples:
            >>> import pmmbridge as pb
            >>> imp = pb.impute("examples/survey.csv", "Income", ["Age", "Sex"], id="ID")
            >>> len(imp.plot("values").axes)
            1
        """
        from pmmbridge.report.figures import figure

        return figure(diagnostics.charts(self._run, kind, variable))

    def report(
        self, path: str | os.PathLike, overwrite: bool = True, validate: bool = True
    ) -> None:
        """Save one self-contained HTML file for a reviewer. It holds no row and no id.

        Args:
            validate: Whether to include a validation: the last that was asked for, or a new one.

        Examples:
            >>> import pmmbridge as pb, tempfile
            >>> imp = pb.impute("examples/survey.csv", "Income", ["Age", "Sex"], id="ID")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     imp.report(f"{folder}/report.html", validate=False)
            ...     os.listdir(folder)
            ['report.html']
        """
        from pmmbridge.report import page

        page.check_path(path, overwrite)
        validation = self._validation_to_report if validate else lambda: None
        page.write(lambda: gathering.gather(self._run, self.learner, validation), path, overwrite)

    def _validation_to_report(self) -> pd.DataFrame | None:
        return None

    def __repr__(self) -> str:
        return summary.summary(self._run, self.learner)

    def _repr_html_(self) -> str:
        return summary.summary_html(self._run, self.learner)
