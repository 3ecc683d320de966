"""The parser of the package rdata, imported without the rest of it."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def _import_parser() -> ModuleType:
    """The whole package imports xarray, which takes longer than most jobs."""
    spec = find_spec("rdata")
    skip_package = spec is not None and "rdata" not in sys.modules
    if spec and skip_package:
        sys.modules["rdata"] = module_from_spec(spec)
    try:
        for dialect in ("_ascii", "_binary", "_xdr"):
            import_module(f"rdata.parser.{dialect}")
        return sys.modules["rdata.parser"]
    finally:
        if skip_package:  # a later `import rdata` must find nothing half loaded
            for name in [name for name in sys.modules if name.partition(".")[0] == "rdata"]:
                del sys.modules[name]


rdata: Any = _import_parser()
