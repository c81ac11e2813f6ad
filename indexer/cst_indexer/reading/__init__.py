"""Users' files, frames and records, read as documents and known links."""

from cst_indexer.reading.cells import string_array
from cst_indexer.reading.columns import Columns
from cst_indexer.reading.documents import Documents, read_documents
from cst_indexer.reading.exports import flat_record
from cst_indexer.reading.formats import Data, read_table
from cst_indexer.reading.links import KnownLinks, read_links, read_pairs
from cst_indexer.reading.sources import parse_source, source_name
from cst_indexer.reading.table import Table

__all__ = [
    "Columns",
    "Data",
    "Documents",
    "KnownLinks",
    "Table",
    "flat_record",
    "parse_source",
    "read_documents",
    "read_links",
    "read_pairs",
    "read_table",
    "source_name",
    "string_array",
]
