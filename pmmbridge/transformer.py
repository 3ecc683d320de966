"""Predictive mean matching as a scikit-learn transformer."""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pmmbridge.errors import PmmError
from pmmbridge.imputation.bank import DonorBank
from pmmbridge.imputation.methods import IMPUTING, make_settings
from pmmbridge.io import as_frame, is_polars, like
from pmmbridge.matching.rule import NEIGHBOURS


class PMMImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill gaps with the values of similar training rows.

    `fit` keeps the training rows as donors. `transform` gives each gap a real donor's value, and
    a row gets the same value whichever rows come with it. A pandas or Polars frame may hold
    categories and text; after `set_output` it comes back as a frame with its dtypes.

    Args:
        learner: A learner's name, a `Learner`, or a scikit-learn estimator.
        donors: How many respondents nearest in score share a recipient.
        seed: One seed gives one result.
        n_jobs: The cores to use; -1 is all.
    """

    def __init__(
        self, learner: object = "auto", donors: int = NEIGHBOURS, seed: int = 1, n_jobs: int = -1
    ) -> None:
        self.learner = learner
        self.donors = donors
        self.seed = seed
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Keep the rows of `X` as donors, and model each column that has gaps."""
        frame = self._checked(X, reset=True)
        w = (
            np.ones(len(frame))
            if sample_weight is None
            else check_array(
                sample_weight, ensure_2d=False, input_name="sample_weight", dtype=float
            )
        )
        if w.shape != (len(frame),):
            raise PmmError(f"sample_weight has shape {w.shape}, but X has {len(frame)} rows.")
        if not w.any():
            raise PmmError("Every sample weight is zero, so there is no donor.")
        settings = make_settings("pmm", IMPUTING, self.learner, "linear", self.seed, self.donors)
        self.bank_ = DonorBank.build(frame, w, settings, self.n_jobs)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        frame = self._checked(X, reset=False)
        filled = self.bank_.fill(frame)
        output = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        if output == "default" or not _is_frame(X):
            numeric = all(dtype.kind in "fiub" for dtype in filled.dtypes)
            return filled.to_numpy(float if numeric and _is_frame(X) else None, copy=True)
        # scikit-learn would build the frame from an array, and lose the dtypes.
        if output == "pandas":
            return filled.set_axis(self.get_feature_names_out(), axis=1)
        return like(filled, X if is_polars(X) else import_module("polars").DataFrame())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _checked(self, X: Any, reset: bool) -> pd.DataFrame:
        if sparse.issparse(X):
            raise PmmError(
                "Sparse input is not supported, as it cannot mark a gap. Use X.toarray()."
            )
        if not _is_frame(X):
            X = check_array(
                X,
                dtype=["float64", "float32"],
                ensure_all_finite="allow-nan",
                ensure_min_samples=1 + reset,
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_frame(X)


def _is_frame(table: object) -> bool:
    return hasattr(table, "columns")
