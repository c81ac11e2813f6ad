"""Results in a terminal, a file or a data frame, in which users' text stays text."""

from cst_query.output.files import ResultFile, input_paths
from cst_query.output.formats import Format, print_tables
from cst_query.output.frames import ResultList, Tabular
from cst_query.output.tables import Column, ResultTable, tables_of
from cst_query.output.text import terminal_safe

__all__ = [
    "Column",
    "Format",
    "ResultFile",
    "ResultList",
    "ResultTable",
    "Tabular",
    "input_paths",
    "print_tables",
    "tables_of",
    "terminal_safe",
]
