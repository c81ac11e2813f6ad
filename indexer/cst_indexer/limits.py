"""The largest inputs that are accepted. Each lies well above real use."""

MAX_DOCUMENT_BYTES = 32 * 2**20
"""A document's title and text together, in UTF-8. A long novel has about 3 MB."""

MAX_LINE_CHARACTERS = 2**30
"""One line of a file. A whole JSON array may stand on one."""

MAX_FIELD_BYTES = 2**31
"""One field, over all of a source's documents: what Arrow's 32-bit offsets reach."""

MAX_ID_BYTES = 400
"""A server's `_id` has room for 512 bytes, and holds the source's name too."""

MAX_NAME_BYTES = 100
"""A source's name."""

MAX_COLUMNS = 1_000
"""Columns in one input file."""

MAX_QUERY_CHARACTERS = 1_000_000
"""A typed query."""

MAX_K = 10_000
"""Hits per query: the most that Elasticsearch returns for one search."""
