"""The methods that a study compares, each as a function of one sample and one seed."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from pmmbridge.design import Design
from pmmbridge.errors import PmmError, choose, some, suggest
from pmmbridge.imputation.settings import METHODS, WEIGHTING
from pmmbridge.learners import LEARNERS
from pmmbridge.reference import R_METHODS, f_ML, method_name
from pmmbridge.reference.table import sample_from
from pmmbridge.simulation import baselines

ROLES = ["y", "r", "w"]


@dataclass(frozen=True)
class Method:
    name: str
    compute: Callable[[pd.DataFrame, int], Any]
    built_in: bool = True
    sees_every_y: bool = False
    source: str = ""
    """A learner's settings, or a fingerprint of a function whose code can be found."""

    def __call__(self, sample: pd.DataFrame, seed: int) -> tuple[float, float | None, float | None]:
        """The estimate, and the ends of its 95% interval if it has one."""
        own_copy = sample.copy()
        if not self.sees_every_y:
            own_copy["y"] = sample["y"].where(sample["r"] == 1)
        return _as_interval(self.compute(own_copy, seed))


def methods_from(given: object) -> tuple[Method, ...]:
    """One method, a list of them, or a mapping from the labels to show."""
    if isinstance(given, Mapping):
        methods = tuple(_method(value, str(label)) for label, value in given.items())
    elif isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "fit"):
        methods = tuple(_method(value) for value in given)
    else:
        methods = (_method(given),)
    names = [method.name for method in methods]
    if not names:
        raise PmmError("There is no method to study. Name at least one, such as 'GAM'.")
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise PmmError(
            f"More than one method is called {some(repeated)}. List each once, or give "
            "them labels in a dict."
        )
    return methods


def _method(given: object, label: str | None = None) -> Method:
    if hasattr(given, "fit"):
        settings = re.sub(r" at 0x\w+|\n\s*", "", repr(given))  # an address differs in each run
        name = label or method_name(given)
        return Method(name, partial(_reference, given), built_in=False, source=settings)
    if callable(given):
        name = label or str(getattr(given, "__name__", type(given).__name__))
        return Method(name, partial(_own_function, given), built_in=False, source=_source(given))
    name, compute = _built_in(str(given).strip())
    # A label could hide a change of method, so a checkpoint must treat it as the user's own.
    return Method(label or name, compute, label in (None, name), sees_every_y=name == "Complete")


def _source(function: Callable[..., Any]) -> str:
    try:
        return sha256(inspect.getsource(function).encode()).hexdigest()[:16]
    except (OSError, TypeError):
        return ""


def _built_in(text: str) -> tuple[str, Callable[[pd.DataFrame, int], Any]]:
    own: dict[str, Callable[[pd.DataFrame, int], Any]] = {
        "Complete": _complete,
        "impute": partial(_survey_estimate, "pmm", {}),
        **{name: partial(_multiple_imputation, fill) for name, fill in baselines.FILLERS.items()},
    }
    for name, compute in own.items():
        if name.casefold() == text.casefold():
            return name, compute
    head, *learners = (part.strip() for part in text.split(":"))
    if learners or head.casefold() in METHODS.keys() - {"pmm"}:  # PMM alone is the paper's
        return _estimator(choose(head, METHODS, "estimator"), learners)
    try:
        name = method_name(text)
    except PmmError:
        hint = suggest(text, [*R_METHODS, *own, *METHODS, *LEARNERS])
        raise PmmError(
            f"Unknown method {text!r}.{hint} Choose from: {', '.join([*R_METHODS, *own])}; "
            f"a learner ({', '.join(LEARNERS)}); or estimator:learner, such as aipw:scad."
        ) from None
    return name, partial(_reference, name)


def _estimator(estimator: str, learners: list[str]) -> tuple[str, partial[Any]]:
    roles = METHODS[estimator].learner_roles
    if len(learners) > len(roles):
        raise PmmError(f"Too many learners for {estimator}. Write {':'.join([estimator, *roles])}.")
    learners = [choose(learner, LEARNERS, "learner") for learner in learners]
    models = dict(zip(roles, learners + learners[-1:], strict=False))  # one learner serves both
    return ":".join([estimator, *learners]), partial(_survey_estimate, estimator, models)


def _numeric(sample: pd.DataFrame) -> pd.DataFrame:
    """The sample with its categories as indicator columns, for methods that take only numbers."""
    categories = [name for name, kind in sample.dtypes.items() if kind.kind == "O"]
    if not categories:
        return sample
    labels = {name: sample[name].astype("string").fillna("") for name in categories}
    indicators = pd.get_dummies(pd.DataFrame(labels), drop_first=True, dtype=float)
    return pd.concat([sample.drop(columns=categories), indicators], axis=1)


def _reference(method: object, sample: pd.DataFrame, seed: int) -> float:
    """The authors' study leaves f_ML's seed at 123 in every replicate, and so does this."""
    return f_ML(_numeric(sample), method, n_jobs=1).estimate


def _complete(sample: pd.DataFrame, seed: int) -> baselines.Interval:
    if sample["y"].isna().any():
        raise PmmError("Complete needs every y. Keep them, and mark nonresponse in a column r.")
    return baselines.complete_mean(sample["y"].to_numpy(float), sample["w"].to_numpy(float))


def _multiple_imputation(
    fill: baselines.Filler, sample: pd.DataFrame, seed: int
) -> baselines.Interval:
    rng = np.random.default_rng(seed)
    return baselines.multiply_imputed_mean(sample_from(_numeric(sample)), fill, rng)


def _survey_estimate(
    estimator: str, models: dict[str, str], sample: pd.DataFrame, seed: int
) -> pd.DataFrame:
    from pmmbridge.api import impute, reweight  # a study of f_ML's methods never loads it

    run: Callable[..., Any] = reweight if estimator in WEIGHTING else impute
    result = run(
        sample,
        "y",
        predictors=list(sample.columns.drop(ROLES)),
        design=Design(weight="w"),
        method=estimator,
        seed=seed,
        n_jobs=1,
        # A study measures what a method does with every sample, however doubtful.
        missing_codes=[],
        extrapolate="y",
        **models,
    )
    return result.mean("y")


def _own_function(function: Callable[..., Any], sample: pd.DataFrame, seed: int) -> Any:
    if "seed" in inspect.signature(function).parameters:
        return function(sample, seed=seed)
    return function(sample)


def _as_interval(result: Any) -> tuple[float, float | None, float | None]:
    if isinstance(result, pd.DataFrame) and len(result) == 1:
        result = result.iloc[0]
    if isinstance(result, pd.Series | Mapping) and "estimate" in result:
        result = [result[name] for name in ("estimate", "lower", "upper") if name in result]
    values = np.asarray(getattr(result, "estimate", result), float).ravel()
    if len(values) not in (1, 3):
        raise PmmError(
            f"The method returned {len(values)} values. Return the estimate, or "
            "(estimate, lower, upper)."
        )
    if not np.isfinite(values).all():
        raise PmmError(f"The method returned {some(values)}, where it must give finite numbers.")
    estimate, *ends = values.tolist()
    if ends != sorted(ends):
        raise PmmError(f"The method returned {some(values)}. Return (estimate, lower, upper).")
    return (estimate, *ends) if ends else (estimate, None, None)
