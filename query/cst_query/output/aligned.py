"""The table for people. On a terminal it fits the window; a file or a pipe gets every cell whole."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import TextIO

from rich.cells import cell_len, chop_cells, set_cell_size

from cst_query.output.tables import ResultTable
from cst_query.output.text import shown_cell, terminal_safe

_GAP = "  "
_MEASURED_ROWS = 1_000  # the first ones, which set the widths
_LEAST_WIDTH = 11  # to which a column may be narrowed
_MOST_LINES = 3  # of a cell


@dataclass(frozen=True)
class _Alignment:
    names: list[str]
    widths: list[int]  # of the columns that there is room for
    numeric: list[bool]
    room: int | None  # the terminal's width

    def lines(self, cells: Sequence[str]) -> Iterator[str]:
        """A cell for whose column there is no room stands under its row."""
        parts = [
            _wrapped(cell, width) if self.room else [cell]
            for cell, width in zip(cells, self.widths, strict=False)
        ]
        for line in zip_longest(*parts, fillvalue=""):
            yield _GAP.join(map(_padded, line, self.widths, self.numeric)).rstrip() + "\n"
        for name, cell in [*zip(self.names, cells, strict=False)][len(self.widths) :]:
            if cell and self.room:
                yield from (f"{_GAP}{line}\n" for line in _wrapped(f"{name}: {cell}", self.room - len(_GAP)))


def print_aligned(tables: Iterable[ResultTable], file: TextIO) -> None:
    remaining = iter(tables)
    first = next(remaining)
    rows = chain.from_iterable(table.rows() for table in chain([first], remaining))
    opening = [*islice(rows, _MEASURED_ROWS)]
    names = [*map(terminal_safe, first.columns)]
    columns = [[row[place] for row in opening] for place in range(len(names))]
    numeric = [any(type(value) in (int, float) for value in values) for values in columns]
    needed = [max(map(cell_len, map(shown_cell, values)), default=0) for values in columns]
    widths = [*map(max, needed, map(cell_len, names))]
    room = max(shutil.get_terminal_size().columns, _LEAST_WIDTH) if file.isatty() else None
    if room:
        least = [
            max(cells * is_number, _LEAST_WIDTH) for cells, is_number in zip(needed, numeric, strict=True)
        ]
        widths = _fitted(widths, [*map(min, least, widths)], room)
    alignment = _Alignment(names, widths, numeric, room)
    file.writelines([*alignment.lines(names[: len(widths)]), "─" * _total(widths) + "\n"])
    for row in chain(opening, rows):
        file.writelines(alignment.lines([*map(shown_cell, row)]))


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _fitted(widths: list[int], least: list[int], room: int) -> list[int]:
    """The widest columns give way first. If that is not enough, the last ones are left out."""
    while len(least) > 1 and _total(least) > room:
        least = least[:-1]
    capped = (
        [max(min(width, cap), floor) for width, floor in zip(widths, least, strict=False)]
        for cap in range(room, 0, -1)
    )
    return next((each for each in capped if _total(each) <= room), least)


def _wrapped(cell: str, width: int) -> list[str]:
    """Broken at spaces where there are any, and cut short with an ellipsis."""
    lines: list[str] = []
    while cell_len(cell := cell[: 2 * width * _MOST_LINES]) > width:
        if len(lines) == _MOST_LINES - 1:
            return [*lines, set_cell_size(cell, width - 1).rstrip() + "…"]
        fitting = chop_cells(cell, width)[0]
        space = cell.rfind(" ", 0, len(fitting) + 1)
        lines.append(cell[:space] if space > len(fitting) // 2 else fitting)
        cell = cell[len(lines[-1]) :].lstrip()
    return [*lines, cell]


@lru_cache(2**12)
def _padded(cell: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if right else cell + padding
