"""Results as data frames, and as tables in a notebook."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from cst_query.output.tables import ResultTable
from cst_query.output.text import shown_cell

Item = TypeVar("Item")

_SHOWN_ROWS = 30
_SHOWN_CHARACTERS = 120


class Tabular:
    """A result that has a `table`."""

    def table(self) -> ResultTable:
        raise NotImplementedError

    def to_arrow(self) -> pa.Table:
        return self.table().to_arrow()

    def to_pandas(self) -> Any:
        return self._for_frames().to_pandas()

    def to_polars(self) -> Any:
        import polars

        return polars.from_arrow(self._for_frames())

    def _for_frames(self) -> pa.Table:
        return self.to_arrow()

    def _repr_html_(self) -> str:
        table = self.table()
        rows = "".join(_html_row("td", row) for row in islice(table.rows(), _SHOWN_ROWS))
        more = f"<p>The first {_SHOWN_ROWS} of {len(table):,} rows.</p>" if len(table) > _SHOWN_ROWS else ""
        head = _html_row("th", table.columns)
        body = f"<thead>{head}</thead><tbody>{rows}</tbody>"
        # Without the classes, a notebook sets the text between two prices in dollars as mathematics.
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>{more}'


class ResultList(list[Item], Tabular):
    """A list of results, each of which is one row."""

    def __init__(
        self, items: Iterable[Item], names: Sequence[str], row: Callable[[Item], Sequence[Any]]
    ) -> None:
        super().__init__(items)
        self._names, self._row = names, row

    def table(self) -> ResultTable:
        return ResultTable.of_rows(self._names, [*map(self._row, self)])


def _html_row(tag: str, values: Iterable[Any]) -> str:
    texts = map(shown_cell, values)
    cells = (text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…" for text in texts)
    return "<tr>" + "".join(f'<{tag} dir="auto">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
