"""An index as one offline HTML file, and the drawing of a match that the search page shares."""

from cst_query.report.writing import write_report

__all__ = ["write_report"]
