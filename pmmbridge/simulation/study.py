"""A study: draw the samples, run the methods, save as it goes, and tabulate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isclose
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pmmbridge.errors import PmmError, check_seed, warn, whole_number
from pmmbridge.simulation.checkpoint import START_AFRESH, Checkpoint
from pmmbridge.simulation.measures import summarise
from pmmbridge.simulation.methods import Method, methods_from
from pmmbridge.simulation.own import DrawError, scenario_from
from pmmbridge.simulation.published import published
from pmmbridge.simulation.replicates import Attempt, Replicate, run_all, sample_stream
from pmmbridge.simulation.scenarios import Scenario
from pmmbridge.versions import __version__

DEFAULT_METHODS = ("Naive", "Reg", "PMM1", "GAM")
MAX_REPLICATES = 1_000_000
REPEATED = 3
"""How many saved replicates are run again to recognise a method."""


def simulate(
    scenario: object = "M1",
    methods: object = DEFAULT_METHODS,
    replicates: int = 200,
    *,
    seed: int = 1,
    n_jobs: int = -1,
    scheduler: object = None,
    checkpoint: str | PathLike[str] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Compare estimators of a mean over many samples.

    Args:
        scenario: M1 to M3, S1 to S3, a function that draws a sample from a NumPy generator, or
            a population as a table or a path.
        methods: One, a list, or a dict from labels. Each is a method of `f_ML`, "impute",
            "estimator:learner", MI-Mean, MI-PMM, MI-Norm, "Complete", or a function of a sample.
        replicates: The number of samples.
        seed: With a replicate's number, it decides the sample and every random choice.
        n_jobs: The cores to use; -1 is all. It changes nothing but the time.
        scheduler: A Dask scheduler's address, or a client, to run on instead.
        checkpoint: A file to save each replicate to, and to resume from if it exists.
        settings: For M1 to M3: N, n, id_resp, id_design, rou. For S1 to S3: n, p, correlated.
            For a function: true_mean. For a population: outcome, predictors, response, n.

    Returns:
        A row for each `method`: its `bias`, `se`, `rmse` and `coverage`, with their Monte Carlo
        errors and any published figures.

    Examples:
        >>> simulate("M1", ["Naive", "PMM1"], replicates=3, n_jobs=1).method.tolist()
        ['Naive', 'PMM1']
    """
    if whole_number(replicates, "replicates", 2) > MAX_REPLICATES:
        raise PmmError(f"A study runs at most {MAX_REPLICATES:,} replicates, not {replicates:,}.")
    study = Study(
        scenario_from(scenario, settings), methods_from(methods), int(replicates), check_seed(seed)
    )
    store = None if checkpoint is None else Checkpoint(Path(checkpoint).expanduser())
    attempts = study.run(n_jobs, scheduler, store)
    report_trouble(attempts, study.names)
    return tabulate(study.scenario, study.names, attempts)


@dataclass(frozen=True)
class Study:
    scenario: Scenario
    methods: tuple[Method, ...]
    replicates: int
    seed: int

    @property
    def names(self) -> list[str]:
        return [method.name for method in self.methods]

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario.name,
            **self.scenario.settings,
            "methods": sorted(self.names),
            **{f"the code of {each.name}": each.source for each in self.methods if each.source},
            "replicates": self.replicates,
            "seed": self.seed,
        }

    def run(self, n_jobs: int, scheduler: object, store: Checkpoint | None) -> list[Attempt]:
        attempts = self._resume(store) if store else []
        done = {(attempt.replicate, attempt.method) for attempt in attempts}
        pending = {
            number: methods
            for number in range(self.replicates)
            if (methods := [each for each in self.methods if (number, each.name) not in done])
        }
        replicates = (self._replicate(number, methods) for number, methods in pending.items())
        for new in run_all(replicates, len(pending), self.scenario.name, n_jobs, scheduler):
            if store:
                store.add(new)
            attempts += new
        return attempts

    def _replicate(self, number: int, methods: Iterable[Method]) -> Replicate:
        sample: pd.DataFrame | str
        try:
            sample = self.scenario.draw(sample_stream(self.seed, number))
        except DrawError as error:
            sample = str(error)
        return Replicate(number, sample, self.seed, tuple(methods))

    def _resume(self, store: Checkpoint) -> list[Attempt]:
        """The saved successes. A failure is tried again, since its cause may have been mended."""
        release, saved = store.resume(self.settings)
        attempts = [attempt for attempt in saved if attempt.error is None]
        for method in self.methods:
            own = [attempt for attempt in attempts if attempt.method == method.name]
            # A function's code does not show its globals or arguments; a repeated call does.
            if not method.built_in:
                cause = "It has changed, or draws random numbers without its seed argument."
                self._repeat(method, own, store, cause)
            elif release != __version__ and len(own) < self.replicates:
                cause = f"It has changed since pmmbridge {release}, which can finish this study."
                self._repeat(method, own, store, cause)
        return attempts

    def _repeat(self, method: Method, saved: list[Attempt], store: Checkpoint, cause: str) -> None:
        for attempt in saved[:REPEATED]:
            [again] = self._replicate(attempt.replicate, [method]).run()
            if not _same_numbers(attempt, again):
                raise PmmError(
                    f"The method {method.name} no longer gives the result that {store.path} "
                    f"holds for replicate {attempt.replicate}. {cause} {START_AFRESH}"
                )


def _same_numbers(one: Attempt, other: Attempt) -> bool:
    pairs = ((one.estimate, other.estimate), (one.lower, other.lower), (one.upper, other.upper))
    return all(a is b if a is None or b is None else isclose(a, b) for a, b in pairs)


def tabulate(scenario: Scenario, names: Sequence[str], attempts: list[Attempt]) -> pd.DataFrame:
    table = summarise(attempts, names, scenario.true_mean).join(published(scenario), on="method")
    table["paper_note"] = table["paper_note"].fillna("").astype(str)
    table.insert(0, "scenario", scenario.name)
    return table


def report_trouble(attempts: list[Attempt], names: Sequence[str]) -> None:
    """One warning for each method that failed or warned, however often it did."""
    for name in names:
        own = [attempt for attempt in attempts if attempt.method == name]
        for field, phrase in (("error", "failed in"), ("warning", "warned in")):
            texts = {each.replicate: getattr(each, field) for each in own}
            if numbers := [number for number, text in texts.items() if text is not None]:
                warn(
                    f"{name} {phrase} {len(numbers)} of {len(own)} replicates. "
                    f"In replicate {min(numbers)}: {texts[min(numbers)]}"
                )
