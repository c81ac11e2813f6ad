"""What an evaluation is asked, and what it answers."""

from dataclasses import dataclass

import numpy as np

from cst_indexer.errors import InputError
from cst_query.output import ResultTable, Tabular
from cst_query.search.options import Score

_PRINTED_STEPS = 1e6  # a threshold has six decimals, as a hit's probability has


@dataclass(frozen=True)
class EvaluationOptions:
    """The direction may be left out if the links join only two sources."""

    source: str | None = None
    target: str | None = None
    score: Score = "combined"
    k: int = 100  # hits per query
    precision: float = 0.9  # the precision for which to find a threshold

    def __post_init__(self) -> None:
        if not 0 < self.precision <= 1:
            raise InputError(f"A precision lies above 0 and at most at 1, and {self.precision} does not.")


@dataclass(frozen=True)
class Evaluation(Tabular):
    figures: dict[str, float | None]
    threshold: float | None  # for the wanted precision, if there is one
    advice: str  # what the threshold gives, or why there is none
    notes: tuple[str, ...]

    def table(self) -> ResultTable:
        return ResultTable.of_rows(["measure", "value"], [*self.figures.items()])


def printed_threshold(exact: np.ndarray | float) -> np.ndarray:
    """Rounded down, so that it keeps the pairs that set it."""
    return np.floor(np.asarray(exact, np.float64) * _PRINTED_STEPS) / _PRINTED_STEPS
