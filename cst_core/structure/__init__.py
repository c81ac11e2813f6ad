"""The CST paper's two ways to re-rank by documents' own links, and one partner each."""

from cst_core.structure.assignment import assign
from cst_core.structure.factors import factor_graph
from cst_core.structure.random_walk import walk

__all__ = ["assign", "factor_graph", "walk"]
