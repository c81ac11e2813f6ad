"""One line of the speed table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: float
    theirs: float
    unit: str
    ratio: float  # how many times faster we are; with `at_most`, how many times slower or larger
    goal: float  # the least ratio wanted
    at_most: bool = False  # whether the goal is the greatest ratio instead

    @property
    def reached(self) -> bool:
        return self.ratio <= self.goal if self.at_most else self.ratio >= self.goal


class Skipped(Exception):
    """A row cannot be measured on this machine. The message says why."""
