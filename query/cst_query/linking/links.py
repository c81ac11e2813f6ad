"""The answer for one mention."""

from dataclasses import dataclass
from typing import Any, Literal

RUNNERS_UP = 2

COLUMNS = (
    *("id", "entity", "probability", "title", "mention"),
    *("second", "second_probability", "third", "third_probability"),
)
SPOTTED_COLUMNS = (*COLUMNS[:5], "start", "end", "link_probability", *COLUMNS[5:])


@dataclass(frozen=True)
class Candidate:
    entity: str
    title: str
    probability: float | None  # None for the `blda` score


@dataclass(frozen=True)
class Reason:
    """A term of one of two sums.

    The terms of "which" add up to the best candidate's lead over the next, its rival. Those of "whether" add
    up to the log-odds that any candidate is meant.
    """

    question: Literal["which", "whether"]
    signal: str
    value: float
    rival_value: float | None
    contribution: float


@dataclass(frozen=True)
class Link:
    id: str
    mention: str
    entity: str | None  # None for "no entity"
    title: str
    probability: float | None  # of this answer, be it "no entity"; None for the `blda` score
    runners_up: tuple[Candidate, ...]  # best first
    reasons: tuple[Reason, ...] = ()  # if they were asked for; within a question, the largest first
    # Of a name that was found in a text: `text[start:end]` is the mention, and `id` is the text's.
    start: int | None = None
    end: int | None = None
    link_probability: float | None = None  # how often the name is a link

    def row(self) -> tuple[Any, ...]:
        """The values of `COLUMNS`, or of `SPOTTED_COLUMNS` for a name that was found."""
        others = [cell for other in self.runners_up for cell in (other.entity, other.probability)]
        padding = [None] * (2 * RUNNERS_UP - len(others))
        spot = () if self.start is None else (self.start, self.end, self.link_probability)
        return self.id, self.entity, self.probability, self.title, self.mention, *spot, *others, *padding
