"""What a caller may choose, and what each model makes of a choice left open."""

import math
import os
from dataclasses import dataclass

_MOST_TOPICS = 2**16 - 1  # the sampler keeps a topic in 16 bits
_MOST_DEFAULT_TOPICS = 384
_SMALLEST_PRIOR = 1e-9  # below it, products of two probabilities can leave float32's range
_BYTES_PER_CELL = 32  # training holds up to eight float32 arrays of each shape


class ModelTooLarge(ValueError):
    """Training would need more memory than the machine has."""


@dataclass(frozen=True)
class Priors:
    topics: int  # K
    alpha: float  # added to a document's count of each topic
    beta: float  # added to a topic's count of each word


@dataclass(frozen=True)
class TopicSettings:
    """None leaves a value to the data's size or, with `paper`, to the model's paper."""

    topics: int | None = None
    paper: bool = False
    seed: int = 0
    alpha: float | None = None
    beta: float | None = None
    sweeps: int | None = None  # BLDA's Gibbs sweeps; by default, until it has converged
    rounds: int | None = None  # CST's EM rounds; likewise
    own_ratio: float | None = None  # e1:e2, how much more a document draws on itself than on each match
    prior_strength: float | None = None  # e2, in words
    cross_sampling: bool = True  # without it, matches act through the link term alone
    folds: int = 4  # of the matches, in CST's last fit of γ; with 0 it is quicker and trusts them more

    def __post_init__(self) -> None:
        floors = dict.fromkeys(["alpha", "beta", "own_ratio", "prior_strength"], _SMALLEST_PRIOR)
        for name, floor in (floors | {"topics": 1, "sweeps": 1, "rounds": 1, "folds": 0, "seed": 0}).items():
            value = getattr(self, name)
            if value is not None and not floor <= value < math.inf:
                raise ValueError(f"{name} must be a number of at least {floor}, not {value}")

    def priors(self, documents: int, paper_topics: int) -> Priors:
        if self.paper:
            topics = self.topics or paper_topics
            return Priors(topics, self.alpha or 50 / topics, self.beta or 0.1)
        return Priors(self.topics or default_topics(documents), self.alpha or 0.1, self.beta or 0.01)


def default_topics(documents: int) -> int:
    """About 5·√documents, rounded to fill whole vector registers."""
    topics = min(5 * math.sqrt(documents), documents / 4, _MOST_DEFAULT_TOPICS)
    return 64 * round(topics / 64) if topics >= 64 else max(2, round(topics))


def refuse_if_too_large(topics: int, words: int, documents: int, tokens: float = 0) -> None:
    needed = _BYTES_PER_CELL * (topics * (words + documents) + tokens)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    if needed > memory:
        raise ModelTooLarge(
            f"{topics:,} topics over {words:,} words and {documents:,} documents need about "
            f"{needed / 2**30:,.0f} GiB, and this machine has {memory / 2**30:,.0f} GiB. Use fewer topics."
        )
    if topics > _MOST_TOPICS:
        raise ModelTooLarge(f"A model can have at most {_MOST_TOPICS:,} topics, not {topics:,}.")
