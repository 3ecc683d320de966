"""The networks by name, with how each is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    widths: tuple[int, ...]
    """The hidden layers, each followed by dropout if there is any."""
    activation: str = "relu"
    dropout: float = 0.0
    linear_width: int = 0
    """The width of a last hidden layer with no activation; 0 for none."""
    adam: bool = False
    """Adam, or else plain stochastic gradient descent."""
    rates: tuple[float, ...] = (0.1, 0.01, 0.001, 0.0001, 0.00001)
    validation: float = 0.25
    """The share of rows that judges the epochs and the rates."""


def _with_dropout(widths: tuple[int, ...], last: int, activation: str) -> Architecture:
    dropout = 0.4 if activation == "relu" else 0.25
    return Architecture(widths, activation, dropout, last, True, (0.1, 0.01, 0.001, 0.0001), 0.4)


# Chen and Xu (2024) count the output as a layer.
_DNN = {
    f"DNN-{layers}L-{units}N": Architecture((units,) * (layers - 1))
    for layers in (3, 4, 5)
    for units in (50, 100, 200)
}
DNN_NAMES = tuple(_DNN)

ARCHITECTURES = _DNN | {
    # The layers of the example program for Chen and Xu (2023); which name each has is our reading.
    "DL-1r": _with_dropout((64, 32, 16), 8, "relu"),
    "DL-2r": _with_dropout((16, 16, 16), 16, "relu"),
    # Our reconstruction: that program has no SELU networks.
    "DL-1s": _with_dropout((64, 32, 16), 8, "selu"),
    "DL-2s": _with_dropout((16, 16, 16), 16, "selu"),
}
