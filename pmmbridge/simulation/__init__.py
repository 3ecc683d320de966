"""Monte Carlo studies of imputation methods."""

from pmmbridge.simulation.authors import FRES, gedata
from pmmbridge.simulation.plotting import plot
from pmmbridge.simulation.study import simulate

__all__ = ["FRES", "gedata", "plot", "simulate"]
