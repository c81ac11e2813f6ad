"""Excel workbooks, in which text is never taken for a number, a link or a formula."""

from collections.abc import Iterable
from io import BytesIO
from itertools import chain
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from cst_indexer.errors import InputError, writing
from cst_query.output.tables import ResultTable
from cst_query.output.text import as_text, shown_cell

MOST_ROWS = 2**20 - 1  # under the header

_MOST_CHARACTERS = 2**15 - 1  # in a cell, counted in UTF-16
_WIDEST = 70
_MEASURED_ROWS = 200


def write_workbook(tables: Iterable[ResultTable], file: BinaryIO) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    held, total = [], 0
    for table in tables:
        held.append(table.to_arrow())
        if (total := total + len(table)) > MOST_ROWS:
            raise InputError(
                f"A spreadsheet holds {MOST_ROWS:,} rows, and this result has more. "
                "Keep fewer with -k or --min-probability, or write .parquet or .csv."
            )
    content = BytesIO()
    with TemporaryDirectory() as scratch, writing(f"The workbook's temporary folder {scratch}"):
        book = Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill(book, held, total)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    file.write(content.getbuffer())


def _fill(book: Any, tables: list[Any], total: int) -> None:
    sheet, first = book.add_worksheet(), tables[0]
    heading = book.add_format({"bold": True, "bottom": 1})
    plain = book.add_format({"valign": "top"})
    whole = book.add_format({"valign": "top", "num_format": "0"})  # or a bar code shows as 4.00638E+12
    text = book.add_format({"valign": "top", "text_wrap": True, "num_format": "@"})  # also once it is edited
    for place, name in enumerate(first.column_names):
        longest = max(
            (len(shown_cell(cell)) for cell in first[place][:_MEASURED_ROWS].to_pylist()), default=0
        )
        sheet.set_column(place, place, min(max(longest, len(name) + 2) + 2, _WIDEST))
        _write_text(sheet, 0, place, name, heading)
    batches = chain.from_iterable(table.to_batches(1024) for table in tables)
    rows = chain.from_iterable(zip(*batch.to_pydict().values(), strict=True) for batch in batches)
    for row, cells in enumerate(rows, 1):
        for place, cell in enumerate(cells):
            if isinstance(cell, str | list):
                _write_text(sheet, row, place, as_text(cell), text)
            elif cell is not None:
                sheet.write(row, place, cell, whole if type(cell) is int else plain)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, total, first.num_columns - 1)


def _write_text(sheet: Any, row: int, place: int, text: str, style: Any) -> None:
    if len(units := text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
        text = units[: 2 * _MOST_CHARACTERS - 200].decode("utf-16-le", "ignore") + "…"
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the file as XML
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, place, text, style)
