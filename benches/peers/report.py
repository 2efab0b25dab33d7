"""A run as tables, in plain text or Markdown. A ratio above 1 means that numfuse is faster."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from peers import workloads
from peers.results import OURS, PEERS, Cell, Run

_WORST_SHOWN = 8
_THREADED_SIDE = 1000


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def render(self, markdown: bool) -> str:
        if markdown:
            rows = [self.header, ["---"] * len(self.header), *self.rows]
            return f"### {self.title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        return "\n".join([self.title, "-" * len(lines[0]), *lines])


def render(run: Run, markdown: bool) -> str:
    cells = run.sections.get("cells", [])
    ranked = sorted((cell for cell in cells if cell.ratio()), key=lambda cell: cell.ratio() or 0)
    lost = sum((cell.ratio() or 0) < 1 for cell in ranked)
    tables = [
        _cells("Every cell", cells),
        _absences(cells),
        _by_workload(cells),
        _bandwidth(cells),
        _scaling(cells),
        _against("One math function, in cache", run.sections.get("math", []), "numpy"),
        _against("First call of a new expression", run.sections.get("first-call", []), "jax"),
        _latency(run.sections.get("latency", [])),
        _memory(run.memory),
        _hosted("Math on Dask arrays", run.sections.get("dask", []), "dask"),
        _hosted("pandas on numfuse", run.sections.get("pandas", []), "numexpr"),
        _cells(
            f"Worst cells: a peer wins {lost} of {len(ranked)}", ranked[: max(lost, _WORST_SHOWN)]
        ),
        _by_peer(cells),
        _means(cells),
    ]
    parts = [table.render(markdown) for table in tables if table.rows]
    parts.append("; ".join(f"{name}: {value}" for name, value in run.setting.items()))
    if run.peers_from:
        warning = (
            f"NOT FROM ONE RUN, so for tuning only: the peers' times are from {run.peers_from}"
        )
        parts = [warning, *parts, warning]
    return "\n\n".join(parts)


def mean(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of the ratios that exist."""
    present = [ratio for ratio in ratios if ratio]
    return geometric_mean(present) if present else None


def size_name(side: int) -> str:
    count = side * side
    unit, suffix = (1e6, "M") if count >= 1e6 else (1e3, "K") if count >= 1e3 else (1, "")
    return f"{count / unit:.0f}{suffix}"


def group(cells: Iterable[Cell], label: Callable[[Cell], str]) -> dict[str, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[label(cell)].append(cell)
    return groups


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, suffix = (
        (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs") if seconds >= 1e-6 else (1e-9, "ns")
    )
    return f"{seconds / unit:#.4g}".rstrip(".") + f" {suffix}"


def _times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def _ours(cells: list[Cell]) -> list[str]:
    return [name for name in OURS if any(name in cell.seconds for cell in cells)]


def _summary(
    blanks: int, columns: list[list[float | None]], show: Callable[[float | None], str]
) -> Iterator[list[str]]:
    """Rows for the geometric mean and the worst of each column. They follow `blanks` cells."""
    padding = [""] * blanks
    if any(map(any, columns)):
        yield ["geometric mean", *padding, *(show(mean(column)) for column in columns)]
        yield [
            "worst",
            *padding,
            *(show(min(filter(None, column), default=None)) for column in columns),
        ]


def _cells(title: str, cells: list[Cell]) -> Table:
    ours = _ours(cells)
    rows = [
        [
            *(cell.workload, size_name(cell.side), str(cell.threads), cell.mode),
            *(_time(cell.seconds.get(name)) for name in [*ours, cell.fastest() or ""]),
            cell.fastest() or "-",
            *(_times(cell.ratio(name)) for name in ours),
        ]
        for cell in cells
    ]
    header = ["workload", "size", "threads", "result", *ours, "fastest peer", "which"]
    return Table(title, [*header, *(f"{name} ratio" for name in ours)], rows)


def _absences(cells: list[Cell]) -> Table:
    absent: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for cell in cells:
        for name, reason in cell.absent.items():
            absent[name, reason][cell.workload] = None
    rows = [[*key, ", ".join(names)] for key, names in sorted(absent.items())]
    return Table("Peers that sat out", ["peer", "why", "in cells of"], rows)


def _means(cells: list[Cell]) -> Table:
    ours = _ours(cells)
    groups = {
        **group(cells, lambda cell: f"{size_name(cell.side)} elements"),
        **group(cells, lambda cell: f"threads: {cell.threads}"),
        **group(cells, lambda cell: f"result: {cell.mode}"),
        **group(cells, lambda _: "all"),
    }
    rivals = {"fastest peer": PEERS, "numexpr": ("numexpr",)}
    rows = [
        [
            label,
            *(
                _times(mean(cell.ratio(name, it) for cell in members))
                for name in ours
                for it in rivals.values()
            ),
        ]
        for label, members in groups.items()
    ]
    return Table(
        "Geometric means", ["cells", *(f"{name} / {it}" for name in ours for it in rivals)], rows
    )


def _by_peer(cells: list[Cell]) -> Table:
    ours = _ours(cells)
    rows = [
        [
            peer,
            str(count),
            *(_times(mean(cell.ratio(name, (peer,)) for cell in cells)) for name in ours),
        ]
        for peer in PEERS
        if (count := sum(cell.fastest((peer,)) is not None for cell in cells))
    ]
    return Table("Geometric mean against each peer", ["peer", "cells", *ours], rows)


def _by_workload(cells: list[Cell]) -> Table:
    sides = sorted({cell.side for cell in cells})
    rows = [
        [
            name,
            *(_times(mean(it.ratio() for it in members if it.side == side)) for side in sides),
            _times(mean(it.ratio() for it in members)),
        ]
        for name, members in group(cells, lambda cell: cell.workload).items()
    ]
    header = ["workload", *map(size_name, sides), "all"]
    return Table("auto against the fastest peer, by workload", header, rows)


def _bandwidth(cells: list[Cell]) -> Table:
    copied = [cell for cell in cells if "copy" in cell.seconds]
    kinds = group(copied, lambda cell: f"{cell.mode}, threads: {cell.threads}")
    shares = {
        label: {cell.workload: cell.ratio("auto", ("copy",)) for cell in members}
        for label, members in kinds.items()
    }
    return _grid(
        "Memory-bound cells: share of copy bandwidth", shares, lambda it: f"{it:.0%}" if it else "-"
    )


def _scaling(cells: list[Cell]) -> Table:
    known = workloads.known()
    alone = {cell.key: cell.seconds.get("auto") for cell in cells if cell.threads == 1}
    gains: dict[str, dict[str, float | None]] = defaultdict(dict)
    for cell in cells:
        one = alone.get((cell.workload, cell.side, 1, cell.mode))
        is_eligible = cell.side >= _THREADED_SIDE and known[cell.workload].is_compute_bound
        if one and is_eligible and cell.threads > 1:
            label = f"{size_name(cell.side)}, {cell.mode}, threads: {cell.threads}"
            gains[label][cell.workload] = one / cell.seconds["auto"]
    return _grid("Compute-bound cells: gain over one thread", gains, _times)


def _grid(
    title: str, columns: dict[str, dict[str, float | None]], show: Callable[[float | None], str]
) -> Table:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[name, *(show(column.get(name)) for column in columns.values())] for name in names]
    rows += _summary(0, [list(column.values()) for column in columns.values()], show)
    return Table(title, ["workload", *columns], rows)


def _against(title: str, cells: list[Cell], peer: str) -> Table:
    ours = _ours(cells)
    rows = [
        [
            cell.workload,
            *(_time(cell.seconds.get(name)) for name in [*ours, peer]),
            *(_times(cell.ratio(name)) for name in ours),
        ]
        for cell in cells
    ]
    rows += _summary(len(ours) + 1, [[cell.ratio(name) for cell in cells] for name in ours], _times)
    return Table(title, ["workload", *ours, peer, *(f"{name} ratio" for name in ours)], rows)


def _hosted(title: str, cells: list[Cell], peer: str) -> Table:
    """Another library's work, with numfuse and with `peer`."""
    ratios = [cell.ratio("auto", (peer,)) for cell in cells]
    rows = [
        [
            *(cell.workload, size_name(cell.side), str(cell.threads)),
            *(_time(cell.seconds.get(name)) for name in ("auto", peer)),
            _times(ratio),
        ]
        for cell, ratio in zip(cells, ratios, strict=True)
    ]
    rows += _summary(4, [ratios], _times)
    return Table(title, ["workload", "size", "threads", "numfuse", peer, "ratio"], rows)


def _latency(cells: list[Cell]) -> Table:
    rows = [
        [cell.workload, *map(_time, cell.seconds.values()), _times(cell.ratio())] for cell in cells
    ]
    return Table("A call on 8 elements", ["call", "numfuse", "peer", "ratio"], rows)


def _memory(memory: dict[str, int]) -> Table:
    title = "Memory beyond inputs and results"
    rows = [
        [name, str(memory["elements"]), str(memory["threads"]), f"{memory[name] / 2**20:.2f} MiB"]
        for name in ("auto", "numpy")
        if name in memory
    ]
    return Table(title, ["haversine", "elements", "threads", "growth of the peak"], rows)
