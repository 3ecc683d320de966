"""Numbers and labels as a person reads them."""

import math


def rounded(value: float, error: float | None = None) -> str:
    """To the third digit of its standard error or, with none, to its own fourth."""
    if not math.isfinite(value):
        return "-"
    if error is None or not 1e-9 * abs(value) < error < math.inf:
        error = abs(value) / 10 or 100
    decimals = max(2 - math.floor(math.log10(error)), 0)
    if decimals > 9 or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:z,.{decimals}f}"


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:z.{decimals}%}" if math.isfinite(share) else "-"


def level_text(level: object, label: object = None) -> str:
    """A level as it is typed (1, not 1.0), followed by its value label if it has one."""
    text = f"{level:.15g}" if isinstance(level, float) else str(level)
    return text if label is None else f"{text} ({label})"
