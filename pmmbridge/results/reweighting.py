"""What `reweight` returns."""

import os
from collections.abc import Hashable

import pandas as pd

from pmmbridge import io
from pmmbridge.design import Design
from pmmbridge.results import output
from pmmbridge.results.adjustment import Adjustment
from pmmbridge.results.weights import with_adjusted_weights


class Reweighting(Adjustment):
    """The result of `reweight`."""

    @property
    def weights(self) -> pd.DataFrame:
        """For each target, the design weight over the propensity; 0 for a nonrespondent."""
        return output.adjusted_weights(self._run)

    def write(self, path: str | os.PathLike, overwrite: bool = True) -> dict[Hashable, Design]:
        """Save the input, with `weights` as `<target>_weight` columns.

        Replicate weights are adjusted with them, as `<target>_weight_1` and so on.

        Returns:
            For each target, the design under which the file gives its `propensity` estimates.

        Examples:
            >>> import pmmbridge as pb, tempfile
            >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [2, None, 5, 4, None, 9]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     print(pb.reweight(table, "y").write(f"{folder}/weighted.csv")["y"])
            weights y_weight
        """
        frame, designs = with_adjusted_weights(self._run)
        io.write(frame, path, overwrite=overwrite)
        return designs
