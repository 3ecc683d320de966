"""The seven methods, computed by R."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.errors import PmmError
from pmmbridge.r.environment import PINNED
from pmmbridge.r.session import call
from pmmbridge.reference.result import Result

ORIGINAL_FILES = ("fit_functions_classical.r", "fit_functions_machine_learning.r")
ORIGINAL_SEED = 123

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class RResult(Result):
    """A result that R computed. `notes` holds R's warnings."""

    r_seconds: float = 0.0
    """R's own computing time, without start-up."""


def original_files(original: Folder) -> list[Path]:
    """The authors' files in `original` or `PMMBRIDGE_ORIGINAL`; none if neither names a folder."""
    folder = os.environ.get("PMMBRIDGE_ORIGINAL") if original is None else original
    if not folder:
        return []
    files = [Path(folder).expanduser().absolute() / name for name in ORIGINAL_FILES]
    if missing := [file.name for file in files if not file.is_file()]:
        raise PmmError(
            f"{str(folder)!r} has no {' or '.join(missing)}. "
            "Name a clone of github.com/xu1912/PMM-imputation."
        )
    return files


def run(matrix: Floats, method: str, seed: int, files: list[Path]) -> RResult:
    """Run a method on columns y, r, predictors and w: by the authors' `files`, if there are any."""
    data: dict[str, Any] = {
        "values": np.asarray(matrix, np.float64).tobytes("F"),
        "rows": len(matrix),
        "method": method,
    }
    if not files:
        return _result(method, *call("run_reference", **data, seed=seed))
    if matrix.shape[1] != 7:
        raise PmmError(
            f"The authors' code takes exactly 4 predictors, and this table has "
            f"{matrix.shape[1] - 3}. Choose four, or name no original to use the bundled R code."
        )
    if seed != ORIGINAL_SEED:
        raise PmmError(
            f"The authors' code always uses seed {ORIGINAL_SEED}. "
            "Leave the seed alone, or name no original to use the bundled R code."
        )
    return _result(method, *call("run_original", **data, files=[str(file) for file in files]))


def versions() -> dict[str, Any]:
    """R's package versions, those of them that are not the pinned ones, its platform and BLAS."""
    found, _ = call("versions", packages=list(PINNED))
    packages = _record(found["packages"])
    return {
        "packages": packages,
        "not_pinned": {name: pin for name, pin in PINNED.items() if packages[name] != pin},
        "platform": found["platform"][0],
        "blas": found["blas"][0],
    }


def _result(method: str, stages: dict[str, Any], warnings: list[str]) -> RResult:
    grid = stages.get("candidates", {})
    return RResult(
        method=method,
        estimate=stages["estimate"][0],
        scores=np.array(stages["scores"], np.float64),
        imputed=np.array(stages["imputed"], np.float64),
        donors=np.maximum(np.array(stages["donors"], np.intp), 0) - 1,  # R's NA is negative
        folds=np.array(stages["folds"], np.intp) if grid else None,
        candidates=[dict(zip(grid, row, strict=True)) for row in zip(*grid.values(), strict=True)],
        best_params=_record(stages.get("best", {})),
        notes=tuple(warnings),
        r_seconds=stages["seconds"][0],
    )


def _record(vectors: dict[str, Any]) -> dict[str, Any]:
    """R has no scalars: each value arrives as a vector of one."""
    return {name: vector[0] for name, vector in vectors.items()}
