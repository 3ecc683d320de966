"""The versions behind a result, for reports and audit files."""

import platform
from importlib.metadata import version

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost")


def python_versions(*extras: str) -> dict[str, str]:
    found = {name: _version(name) for name in (*_LIBRARIES, *extras)}
    return {"pmmbridge": _version("pmmbridge"), "Python": platform.python_version(), **found}


def _version(library: str) -> str:
    try:
        return version(library)
    except ModuleNotFoundError:  # installed under another name, such as xgboost-cpu
        return "(version unknown)"
