"""Which R to run: a pinned one, built on first use, or the user's own."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pmmbridge.errors import PmmError, import_extra

PINNED = {
    "R": "4.4.3",
    "tidymodels": "1.4.1",
    "tune": "2.0.1",
    "dials": "1.4.2",
    "DiceDesign": "1.10",
    "rsample": "1.3.2",
    "parsnip": "1.4.1",
    "kernlab": "0.9.33",
    "kknn": "1.4.1",
    "xgboost": "3.2.0.1",
    "mgcv": "1.9.4",
    "survey": "4.5",
}
"""The versions that decide the results, as R reports them."""

SPECS = (
    "r-base=4.4.3",
    "r-tidymodels=1.4.1",
    "r-tune=2.0.1",
    "r-dials=1.4.2",
    "r-dicedesign=1.10",
    "r-rsample=1.3.2",
    "r-parsnip=1.4.1",
    "r-recipes=1.3.3",
    "r-workflows=1.3.0",
    "r-yardstick=1.3.2",
    "r-kernlab=0.9_33",
    "r-kknn=1.4.1",
    "r-xgboost 3.2.0.* cpu*",
    "r-mgcv=1.9_4",
    "r-survey=4.5",
    "r-glmnet=5.0",
    "r-mice=3.19",
    "r-reticulate=1.46",
    "rpy2=3.6",
    "python=3.11",
)
"""The same versions and their companions, as conda-forge names them."""


@dataclass(frozen=True)
class Installation:
    """An R, with the Python that loads it through rpy2."""

    rscript: Path
    python: Path
    managed: bool

    def variables(self) -> Mapping[str, str]:
        """The environment for its processes. The pinned R sees none of the user's libraries."""
        variables = {name: value for name, value in os.environ.items() if name != "R_HOME"}
        variables["PATH"] = os.pathsep.join([str(self.rscript.parent), *os.get_exec_path()])
        if self.managed:
            for name in ("R_LIBS", "PYTHONHOME", "PYTHONPATH"):
                variables.pop(name, None)
            variables |= {"R_LIBS_USER": "NULL", "R_LIBS_SITE": "NULL", "PYTHONNOUSERSITE": "1"}
            variables["OPENBLAS_NUM_THREADS"] = "1"  # or the GAM's scores depend on the cores
        return variables

    @property
    def options(self) -> list[str]:
        """R's options. A user's own R reads its start-up files, which may name its libraries."""
        return ["--vanilla"] if self.managed else ["--no-save", "--no-restore"]


def installation() -> Installation:
    """The R that `PMMBRIDGE_R` names, or else the pinned one, built if need be."""
    if named := os.environ.get("PMMBRIDGE_R"):
        return _own(named)
    programs = _built_prefix() / "bin"
    return Installation(programs / "Rscript", programs / "python", managed=True)


def rscript(script_path: str | os.PathLike[str], *args: object) -> str:
    """Run an R script and return what it printed."""
    r = installation()
    done = subprocess.run(
        [r.rscript, *r.options, script_path, *map(str, args)],
        env=r.variables(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise PmmError(f"R failed on {script_path}: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def reference_folder() -> Path:
    """The R code: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    shipped = package / "r_reference"
    return shipped if shipped.is_dir() else package.parent / "r_reference"


def _own(named: str) -> Installation:
    path = Path(named).expanduser()
    if path.is_dir():
        found = shutil.which("Rscript", path=os.pathsep.join([str(path / "bin"), str(path)]))
    else:
        found = shutil.which(path.with_name("Rscript") if path.name == "R" else path)
    if not found:
        raise PmmError(
            f"PMMBRIDGE_R is {named!r}, where there is no Rscript. Set it to the path of Rscript, "
            "or unset it to use the pinned R."
        )
    program = Path(found).absolute()
    # In a conda environment, only its own Python is sure to have the libraries that R needs.
    has_rpy2 = any(program.parents[1].glob("conda-meta/rpy2-*"))
    python = program.with_name("python") if has_rpy2 else Path(sys.executable)
    return Installation(program, python, managed=False)


def _built_prefix() -> Path:
    digest = hashlib.sha256(" ".join(SPECS).encode()).hexdigest()[:10]
    cache: Path = import_extra("platformdirs", "r", "Running R").user_cache_path("pmmbridge")
    prefix = cache / f"r-{digest}"
    finished = prefix / "pmmbridge-finished"
    if not finished.exists():
        for module in ("filelock", "rattler"):
            import_extra(module, "r", "Installing R")
        notice = (
            f"pmmbridge: installing R {PINNED['R']}, tidymodels, mgcv, survey and rpy2 "
            f"from conda-forge into {prefix} (about 2 GB, once)."
        )
        script = Path(__file__).with_name("build.py")
        builder = [sys.executable, str(script), str(finished), notice, *SPECS]
        done = subprocess.run(builder, stdout=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            raise PmmError(
                f"Could not install R into {prefix}: {done.stdout.strip() or 'interrupted'}\n"
                "Check the network and the free space and try again, or set PMMBRIDGE_R to the "
                "path of your own Rscript."
            )
    return prefix
