"""MediaWiki dumps in; sources, links, aliases and anchors out."""

from cst_indexer.wiki.convert import Conversion, convert

__all__ = ["Conversion", "convert"]
