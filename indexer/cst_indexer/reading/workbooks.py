"""Excel and OpenDocument workbooks."""

from dataclasses import replace
from pathlib import Path
from typing import IO

from cst_indexer.errors import InputError
from cst_indexer.reading.grid import read_grid
from cst_indexer.reading.spellings import usual_names
from cst_indexer.reading.table import Table, quoted


def read_workbook(path: Path, content: IO[bytes]) -> Table:
    """The visible sheet that holds the table: a cover or a page of notes may come before it."""
    sheets = _visible_sheets(path, content)
    if not sheets:
        return read_grid(str(path), "row", [])
    chosen = max(sheets, key=lambda name: _promise(sheets[name]))
    table = sheets.pop(chosen)
    if alike := [name for name, other in sheets.items() if list(other.columns) == list(table.columns)]:
        raise InputError(
            f"{path}: the sheets {quoted([chosen, *alike])} have the same columns. "
            "Join them into one sheet, or save the one that you mean as a file of its own."
        )
    if sheets:
        return replace(
            table, notes=(*table.notes, f"{path}: read the sheet {chosen!r}, not {quoted(sheets)}.")
        )
    return table


def _promise(table: Table) -> tuple[bool, bool, int]:
    return usual_names(table.columns) > 1, len(table.columns) > 1, len(table)


def _visible_sheets(path: Path, content: IO[bytes]) -> dict[str, Table]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(content)
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                sheets[sheet.name] = read_grid(str(path), "row", enumerate(rows, 1))
    except CalamineError as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). "
            "Unpack a zip archive; remove a password; copy a damaged file again."
        ) from error
    return {name: table for name, table in sheets.items() if table.columns}
