"""Run the R implementation from Python, and compare the two."""

from pmmbridge.r.comparison import compare
from pmmbridge.r.methods import RResult, f_ML, versions

__all__ = ["RResult", "compare", "f_ML", "versions"]
