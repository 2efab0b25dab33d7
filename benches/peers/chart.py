"""Draws a run: the overall speed against each peer, and each workload against the fastest."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from peers.report import group, mean, size_name
from peers.results import PEERS, Cell, Run

_ACCENT, _BAR, _INK, _FAINT = "#1f6feb", "#c9dcfb", "#24292f", "#8c959f"
_NAMES = {"numpy": "NumPy", "numexpr": "numexpr", "numba": "Numba", "jax": "JAX"}
_MARKERS = [("o", "#bf8700"), ("s", "#1a7f37"), ("^", "#8250df"), ("D", "#24292f")]
_STYLE = {
    "font.size": 9,
    "text.color": _INK,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "ytick.left": False,
    "svg.hashsalt": "numfuse",
}


def draw(run: Run, path: Path) -> None:
    cells = [cell for cell in run.sections.get("cells", []) if cell.ratio()]
    if not cells:
        raise SystemExit("a chart needs cells that both auto and a peer ran")
    rows = len({cell.workload for cell in cells})
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(7.5, 3 + 0.22 * rows), layout="constrained")
        top, bottom = figure.subplots(2, height_ratios=[6, rows + 1])
        _peers(top, cells)
        _workloads(bottom, cells)
        note = f"{run.setting['processor']}. Geometric means of {len(cells)} cells."
        note += " Not from one run." if run.peers_from else ""
        figure.supxlabel(note, fontsize=8, color=_FAINT)
        figure.savefig(path, dpi=150, metadata={"Date": None})


def _peers(axes: Any, cells: list[Cell]) -> None:
    rivals = {_NAMES[peer]: (peer,) for peer in PEERS} | {"fastest in each cell": PEERS}
    means = {name: mean(cell.ratio("auto", it) for cell in cells) for name, it in rivals.items()}
    ratios, names = zip(
        *sorted((ratio, name) for name, ratio in means.items() if ratio), strict=True
    )
    bars = axes.barh(
        names, ratios, color=[_BAR if name in _NAMES.values() else _ACCENT for name in names]
    )
    axes.bar_label(bars, fmt="{:.1f}\N{MULTIPLICATION SIGN}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.xaxis.set_visible(False)
    axes.spines.bottom.set_visible(False)
    axes.set_title("How many times faster numfuse is")


def _workloads(axes: Any, cells: list[Cell]) -> None:
    groups = group(cells, lambda cell: cell.workload)
    means = {name: mean(cell.ratio() for cell in members) or 1 for name, members in groups.items()}
    names = sorted(means, key=means.__getitem__)
    axes.barh(names, [means[name] - 1 for name in names], left=1, color=_BAR, label="all sizes")
    for index, side in enumerate(sorted({cell.side for cell in cells})):
        marker, color = _MARKERS[index % len(_MARKERS)]
        ratios = [mean(it.ratio() for it in groups[name] if it.side == side) for name in names]
        axes.plot(
            ratios, names, marker, color=color, markersize=3.5, label=f"{size_name(side)} elements"
        )
    axes.axvline(1, color=_INK, linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}\N{MULTIPLICATION SIGN}")
    axes.use_sticky_edges = False
    axes.margins(x=0.05, y=0.01)
    axes.grid(axis="x", color="#eaeef2")
    axes.set_axisbelow(True)
    axes.legend(loc="lower right", frameon=False)
    axes.set_title("Against the fastest peer, by workload")
