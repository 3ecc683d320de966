"""A job, carried out: the files that the user asked for, and those that estimates need."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from pmmbridge.imputation.chain import Chain, Draft
from pmmbridge.imputation.chance import Chance, Purpose
from pmmbridge.imputation.completed import CompletedFile, EstimateFiles, Relations, Weighting
from pmmbridge.imputation.redraw import redrawing
from pmmbridge.imputation.settings import Settings
from pmmbridge.imputation.setup import set_up
from pmmbridge.imputation.step import Step
from pmmbridge.imputation.weighting import weigh
from pmmbridge.job.job import Job
from pmmbridge.matching.pools import NEIGHBOURS
from pmmbridge.parallel import cores, in_workers, progress, serial_algebra

Made = TypeVar("Made")

_FILES_FOR_ESTIMATES = 20
_REMEMBERED = 8
"""The sets of files that are kept, since a mean is often followed by a total or a contrast."""


@dataclass(frozen=True, eq=False)
class Run:
    chain: Chain
    files: Sequence[CompletedFile]
    draft: Draft
    """The first file, with its predictors and last steps."""
    n_jobs: int

    @property
    def job(self) -> Job:
        return self.chain.job

    @property
    def settings(self) -> Settings:
        return self.chain.settings

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def first(self) -> CompletedFile:
        """The file that `data` holds. After `reweight`, it has the gaps that it came with."""
        return self.files[0]

    @property
    def steps(self) -> Mapping[Hashable, Step]:
        return self.draft.steps

    def files_for(self, relations: Relations) -> EstimateFiles:
        """Files whose models hold these relations."""
        key, recent = relations.key(self.first), self._recent_files
        recent[key] = files = recent.pop(key, None) or self._draw_for(relations)
        for oldest in list(recent)[:-_REMEMBERED]:
            recent.pop(oldest, None)
        return files

    def _draw_for(self, relations: Relations) -> EstimateFiles:
        chain, count, are_users = self._pooling_chain, self.pooled_count, len(self.files) > 1
        undrawn = self.first if self.settings.draws_nothing and not are_users else None
        with cores(self.n_jobs), serial_algebra():
            redraw = redrawing(self.chain, self.draft, relations, are_users)
            if redraw is None:
                return EstimateFiles(self._pooled, undrawn)
            # A lone variable's draw owes nothing to its last, so no file need be made first.
            starts = [self.first] * count if len(chain.models) == 1 else self._pooled
            chances = [Chance(self.seed, Purpose.REDRAW, k, count) for k in range(count)]
            return EstimateFiles(
                _made(chain, lambda k: redraw.file(chain, chances[k], starts[k]), count),
                undrawn and redraw.file(self.chain, Chance(self.seed, Purpose.REDRAW), undrawn),
            )

    @property
    def pooled_count(self) -> int:
        return _FILES_FOR_ESTIMATES if len(self.files) == 1 else len(self.files)

    def several(self, count: int) -> Sequence[CompletedFile]:
        """`count` files for pooling. They are the estimates' own, if those pool as many."""
        return self._pooled if count == self.pooled_count else self._exactly(count)

    def _exactly(self, count: int) -> Sequence[CompletedFile]:
        if count == len(self.files):
            return self.files
        with cores(self.n_jobs), serial_algebra():
            chain = self._pooling_chain
            return _made(chain, partial(_file, chain, count), count)

    def weighting(self, name: Hashable) -> Weighting:
        if name not in self._weightings:
            with serial_algebra():
                self._weightings[name] = weigh(self.chain, self.draft, name)
        return self._weightings[name]

    @cached_property
    def _weightings(self) -> dict[Hashable, Weighting]:
        return {}

    @cached_property
    def _recent_files(self) -> dict[Hashable, EstimateFiles]:
        return {}

    @cached_property
    def _pooled(self) -> Sequence[CompletedFile]:
        return self._exactly(self.pooled_count)

    @cached_property
    def _pooling_chain(self) -> Chain:
        """A pool of very few donors would hide their own error from the files' differences."""
        donors = max(self.settings.donors, NEIGHBOURS)
        return replace(self.chain, settings=replace(self.settings, donors=donors))


def run(job: Job, settings: Settings, m: int, n_jobs: int, with_design: bool = True) -> Run:
    """Set the job up, choose its models, and make `m` files. Reweighting fills nothing."""
    with cores(n_jobs), serial_algebra():
        chain = Chain.pilot(job, settings, set_up(job, settings, with_design))
        if not settings.traits.imputes:
            draft = chain.begin(Chance(settings.seed, Purpose.SWEEPS))
            return Run(chain, [chain.finish(draft)], draft, n_jobs)
        made = _made(chain, partial(_shown, chain, m), m)
        (draft,) = (draft for _, draft in made if draft)
        return Run(chain, [file for file, _ in made], draft, n_jobs)


def _file(chain: Chain, count: int, number: int) -> CompletedFile:
    chance = Chance(chain.settings.seed, Purpose.SWEEPS, number, count)
    return chain.finish(chain.complete(chance, is_shown=False))


def _shown(chain: Chain, count: int, number: int) -> tuple[CompletedFile, Draft | None]:
    """A file for the user. Only the first keeps its draft, which holds every predictor."""
    draft = chain.complete(Chance(chain.settings.seed, Purpose.SWEEPS, number, count), True)
    return chain.finish(draft), draft if number == 0 else None


def _made(chain: Chain, make: Callable[[int], Made], count: int) -> list[Made]:
    made = []
    with progress("Imputing", count) as advance:
        for one in in_workers(make, range(count), is_light=chain.setup.inputs.are_light):
            made.append(one)
            advance(1)
    return made
