"""The scenarios of Chen & Xu (2024), and our stand-ins for those of Chen & Xu (2023)."""

from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import log_ndtr, ndtr, ndtri

from pmmbridge.algebra import expit
from pmmbridge.arrays import Bools, Floats
from pmmbridge.errors import PmmError, argument, check_settings, choose, whole_number
from pmmbridge.simulation.sampling import proportional_to_size, simple_random

MAX_CELLS = 200_000_000  # of one population or sample: 1.6 GB


class Scenario(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def true_mean(self) -> float: ...

    @property
    def settings(self) -> dict[str, Any]:
        """Whatever decides the samples, as plain values."""

    def draw(self, rng: Generator) -> pd.DataFrame:
        """One sample: y (known for nonrespondents too), r, the predictors, w."""


def sample_frame(y: Floats, responds: Bools, x: Floats, w: Floats) -> pd.DataFrame:
    names = ["y", "r", *(f"x{j + 1}" for j in range(x.shape[1])), "w"]
    return pd.DataFrame(np.column_stack([y, responds, x, w]), columns=names)


def check_cells(cells: int, what: str, remedy: str) -> None:
    if cells > MAX_CELLS:
        raise PmmError(f"{what} would hold {cells:,} values; the limit is {MAX_CELLS:,}. {remedy}")


def check_code(value: object, name: str, meanings: tuple[str, ...]) -> int:
    """One of the authors' arguments that counts its choices from 1."""
    if value not in range(1, len(meanings) + 1):
        choices = ", ".join(f"{code} ({text})" for code, text in enumerate(meanings, 1))
        raise PmmError(f"{argument(name)} must be one of {choices}, not {value!r}.")
    return int(value)  # type: ignore[call-overload]


@dataclass(frozen=True)
class _BuiltIn:
    name: str

    @property
    def settings(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        if self.name != "M3":
            values.pop("coefficient_seed", None)
        return {name: np.asarray(value).item() for name, value in values.items()}


@dataclass(frozen=True)
class PaperScenario(_BuiltIn):
    """M1 to M3: a new population of N units for each sample of n."""

    N: int = 20_000
    n: int = 500
    id_resp: int = 1
    id_design: int = 1
    rou: float = 0.0
    # M3 only. With this draw, the true mean and the naive bias resemble the paper's.
    coefficient_seed: int = 1171

    def __post_init__(self) -> None:
        whole_number(self.N, "N", whole_number(self.n, "n", 2))
        whole_number(self.coefficient_seed, "coefficient_seed", 0)
        check_cells(7 * self.N, "One population", "Use a smaller N.")
        check_code(self.id_resp, "id_resp", ("50% respond", "73% respond"))
        check_code(self.id_design, "id_design", ("simple random", "proportional to size"))
        if not (isinstance(self.rou, Real) and -1 / 3 < self.rou < 1):
            raise PmmError(
                f"{argument('rou')}, the correlation of every pair of the four predictors, must "
                f"lie strictly between -1/3 and 1, not {self.rou!r}."
            )

    @cached_property
    def true_mean(self) -> float:
        if self.name != "M3":
            return 1.0 if self.name == "M1" else 5.0 + 2 * self.rou
        from scipy.stats.qmc import Sobol

        # Only the first layer's noise moves the mean. The half step keeps the points off zero.
        z = ndtri(Sobol(7, scramble=False).random_base2(18) + 2.0**-19)
        return float(self._network(self._correlate(z[:, :4]), z[:, 4:], 0.0).mean())

    def draw(self, rng: Generator) -> pd.DataFrame:
        return self.draw_with_mean(rng)[0]

    def draw_with_mean(self, rng: Generator) -> tuple[pd.DataFrame, float]:
        """One sample, and the mean of the population that it came from."""
        x = self._correlate(rng.standard_normal((self.N, 4)))
        y = self._signal(x, rng) + rng.standard_normal(self.N)
        if self.id_design == 1:
            rows, w = simple_random(self.N, self.n, rng)
        else:
            size = np.log(0.1 * np.abs(y + rng.standard_normal(self.N)) + 4)
            rows, w = proportional_to_size(size, self.n, rng)
        chance = 0.1 + 0.9 * expit((-0.36 if self.id_resp == 1 else 1.38) + x[rows].sum(axis=1))
        return sample_frame(y[rows], rng.random(self.n) < chance, x[rows], w), float(y.mean())

    def _correlate(self, z: Floats) -> Floats:
        """Apply the symmetric square root of the equal-correlation matrix."""
        within, common = np.sqrt(1 - self.rou), np.sqrt(1 + 3 * self.rou)
        return within * z + (common - within) * z.mean(axis=1, keepdims=True)

    def _signal(self, x: Floats, rng: Generator) -> Floats:
        x1, x2, x3, x4 = x.T
        if self.name == "M1":
            return 1 + x1 + x2 + x3 + x4
        if self.name == "M2":
            return 1 + x1**2 + x3 * x4 + x1 * x2 + x3**2 * x3 + (x4**2) ** 2
        return self._network(x, *rng.standard_normal((2, len(x), 3)))

    def _network(self, x: Floats, first_noise: Floats, second_noise: Floats | float) -> Floats:
        rng = np.random.default_rng(self.coefficient_seed)

        def linear(inputs: Floats, units: int) -> Floats:
            coefficients = rng.uniform(-2, 2, (1 + inputs.shape[1], units))
            return coefficients[0] + inputs @ coefficients[1:]

        first = np.logaddexp(0, linear(x, 3)) + first_noise
        second = np.logaddexp(0, linear(first, 3)) + second_noise
        return linear(second, 1)[:, 0]


# The intercept, the slope of the additive feature and the slope of the interaction.
_OUTCOME = {"S1": (2.14, 1.0, 1.87), "S2": (1.26, 0.6, 0.88), "S3": (0.5, 0.6, 1.02)}
_RESPONSE = {"S1": (0.81, -0.87, 2.92), "S2": (0.44, -0.30, 0.35), "S3": (0.53, 0.72, 0.43)}
_NEIGHBOUR_CORRELATION = 0.5


@dataclass(frozen=True)
class StandIn(_BuiltIn):
    """S1 to S3: n independent rows and p predictors, of which at most five matter.

    The equations are our reconstruction, not the 2023 paper's.
    """

    n: int = 600
    p: int = 10
    correlated: bool = False

    def __post_init__(self) -> None:
        cells = whole_number(self.n, "n", 2) * whole_number(self.p, "p", 5)
        check_cells(cells, "One sample", "Use a smaller n or p.")
        if self.correlated not in (True, False):
            raise PmmError(
                f"{argument('correlated')} must be True or False, not {self.correlated!r}."
            )

    @cached_property
    def true_mean(self) -> float:
        intercept, _, slope = _OUTCOME[self.name]
        if not self.correlated:
            return intercept
        nodes, weights = np.polynomial.hermite_e.hermegauss(200)
        left, right = _uniform(nodes[:, None]), _uniform(_neighbour(nodes[:, None], nodes))
        mean = weights @ self._interaction(left * right) @ weights / weights.sum() ** 2
        return float(intercept + slope * mean)

    def draw(self, rng: Generator) -> pd.DataFrame:
        z = rng.standard_normal((self.p, self.n))
        if self.correlated:
            for j in range(1, self.p):
                z[j] = _neighbour(z[j - 1], z[j])
        x = _uniform(z)
        if self.name == "S3":
            x[:3] = z[0], z[1] > 0, -log_ndtr(-z[2])
            additive, product = x[:3].sum(axis=0) - 1.5, x[3] * x[4]
            noise = rng.standard_exponential(self.n) - 1
        else:
            additive, product = x[0] + x[1], x[2] * x[3]
            noise = rng.normal(0, 1.5 if self.name == "S1" else 1, self.n)
        features = np.stack([np.ones(self.n), additive, self._interaction(product)])
        y = np.dot(_OUTCOME[self.name], features) + noise
        responds = rng.random(self.n) < expit(np.dot(_RESPONSE[self.name], features))
        return sample_frame(y, responds, x.T, np.ones(self.n))

    def _interaction(self, product: Floats) -> Floats:
        return 4 * ndtr(6 * product) - 2 if self.name == "S2" else 3 * product


def _uniform(z: Floats) -> Floats:
    return 2 * ndtr(z) - 1


def _neighbour(previous: Floats, fresh: Floats) -> Floats:
    return _NEIGHBOUR_CORRELATION * previous + np.sqrt(1 - _NEIGHBOUR_CORRELATION**2) * fresh


NAMES = ("M1", "M2", "M3", "S1", "S2", "S3")


def scenario(name: str, /, **settings: Any) -> PaperScenario | StandIn:
    """A built-in scenario. Its settings are the fields of `PaperScenario` or `StandIn`."""
    name = choose(name, NAMES, "scenario")
    kind = PaperScenario if name.startswith("M") else StandIn
    check_settings(f"Scenario {name}", settings, kind(name).settings)
    return kind(name, **settings)
