"""Charts as one figure for the screen, or each as an image for the page.

The images are drawn by another process, which `artist.py` starts and which runs this module.
"""

import base64
import pickle
import re
import sys
import warnings
from collections.abc import Sequence
from io import BytesIO, StringIO

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from pmmbridge.arrays import block_slices
from pmmbridge.report import charts
from pmmbridge.report.data import Chart

_WIDTH = 3.9
_MOST_COLUMNS = 3
# Text stays text, for the browser to draw in its own fonts, and one run gives one file.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "pmmbridge", "font.family": "sans-serif"}


class Plot(Figure):
    """A figure that a notebook shows even though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def figure(shown: Sequence[Chart]) -> Figure:
    columns = 2 if len(shown) == 4 else min(len(shown), _MOST_COLUMNS)
    rows = [shown[row] for row in block_slices(len(shown), columns)]
    heights = [max(map(charts.height, row)) + 0.4 for row in rows]
    plot = Plot(figsize=(_WIDTH * columns, sum(heights)), layout="constrained")
    grid = plot.add_gridspec(len(rows), columns, height_ratios=[h - 1.2 for h in heights])
    for place, chart in enumerate(shown):
        axes = plot.add_subplot(grid[place])
        charts.draw(chart, axes)
        charts.add_title(chart, axes)
    return plot


def _image(chart: Chart) -> str:
    """The address of an SVG image, which can neither run a script nor load a file."""
    text, height = StringIO(), charts.height(chart)
    # Fixed margins take a third of the time of matplotlib's own layout.
    left = min(max(map(_inches, charts.row_labels(chart)), default=0.35) + 0.2, _WIDTH / 2)
    plot = Figure(figsize=(_WIDTH, height))
    box = (left / _WIDTH, 0.55 / height, 1 - (left + 0.35) / _WIDTH, 1 - 0.85 / height)
    charts.draw(chart, plot.add_axes(box))
    plot.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    svg = re.sub(r">\s+<", "><", text.getvalue())
    svg = re.sub(r"'DejaVu Sans',[^;\"]*sans-serif", "'DejaVu Sans', sans-serif", svg)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _inches(text: str) -> float:
    font = FontProperties(size=charts.FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


if __name__ == "__main__":
    style.use(["default", _SVG])
    warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
    sent = sys.stdin.buffer.read()  # nothing, if the caller was killed first
    for one in pickle.loads(sent) if sent else ():
        print(_image(one), flush=True)
