"""The look that all figures share, and their export."""

import contextlib
import io
import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

WIDTH_IN = 7.0
INK, MUTED, FAINT = "#1c2430", "#5d6877", "#e3e7ec"
# The first six are Okabe and Ito's, which readers with any common colour blindness tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#5b3a9b", "#7a5230", "#9aa11c", "#b3123f", "#0b4f4a", "#f29e8e"),
)
_DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1.2)))
_SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # A label's dollar signs are the user's text.
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.6,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "waylore",
    "savefig.dpi": 220,
}


@contextlib.contextmanager
def house_style() -> Iterator[None]:
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        # An SVG holds its text as text, so the viewer finds the glyphs that our font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        yield


def policy_styles(learns: Sequence[bool]) -> list[dict[str, Any]]:
    """A policy that never learns is a baseline, and is drawn in grey."""
    styles, learners = [], 0
    for index, is_learner in enumerate(learns):
        turn, place = divmod(learners, len(_COLOURS))
        colour, dash = (_COLOURS[place], turn) if is_learner else ("#7b8594", 1 + index - learners)
        styles.append({"color": colour, "linestyle": _DASHES[dash % len(_DASHES)]})
        learners += is_learner
    return styles


def grid_shape(count: int) -> tuple[int, int]:
    """Rows and columns for so many panels."""
    columns = 2 if count == 4 else min(count, 3)
    return math.ceil(count / columns), columns


def export(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """The figure in each format, without a date, so that equal results give equal files."""
    files = {}
    for name in formats:
        content = io.BytesIO()
        metadata = {"Creator": None, "Date" if name == "svg" else "CreationDate": None}
        figure.savefig(content, format=name, metadata=metadata)
        figure.set_layout_engine("none")  # The layout is found; a second search would only take time.
        files[name] = content.getvalue()
    return files
