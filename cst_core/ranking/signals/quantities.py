"""How two records' numbers or dates compare. A missing value says nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from cst_core.arrays import Ints
from cst_core.ranking.records import TEXTUAL, ColumnPair, Records, Sample
from cst_core.ranking.signals.signal import Context, Features, Signal
from cst_core.retrieval.vectors import Vectors

# Each measure's default weight. Which of the two tends to be larger or later, only links can tell.
_DEFAULTS = {"equal": 0.5, "near": 0.5, "apart": 0.5, "far apart": 1.0, "rises": 0.0, "falls": 0.0}


@dataclass(frozen=True)
class Quantities(Signal):
    columns: ColumnPair
    logarithmic: bool  # amounts such as prices differ by ratios, but dates and signed numbers do not
    spread: float  # the typical difference between two records that do not match

    @classmethod
    def fit(cls, sample: Sample, pairs: Ints) -> list[Callable[[], Self]]:
        return [
            partial(cls._of, sample, columns) for columns in sample.columns if columns.kind not in TEXTUAL
        ]

    @classmethod
    def _of(cls, sample: Sample, columns: ColumnPair) -> Self:
        values = np.concatenate(
            [each.numbers[name] for each, name in zip(sample.records, columns.names, strict=True)]
        )
        values = values[np.isfinite(values)]
        logarithmic = columns.kind == "number" and bool(values.min(initial=0) >= 0)
        spread = np.std(np.log1p(values) if logarithmic else values) if len(values) else 0
        return cls(columns, logarithmic, float(spread) or 1.0)

    @property
    def name(self) -> str:
        return " / ".join(dict.fromkeys(self.columns.names))

    @property
    def features(self) -> list[str]:
        return [f"{self.name} {measure}" for measure in _DEFAULTS]

    def defaults(self, context: Context) -> dict[str, float]:
        return {} if context.typed else dict(zip(self.features, _DEFAULTS.values(), strict=True))

    def encode(self, side: int, records: Records) -> Vectors:
        values = records.numbers[self.columns.names[side]]
        return {f"{self.name} value": np.log1p(np.maximum(values, 0)) if self.logarithmic else values}

    def compare(
        self, side: int, queries: Vectors, targets: Vectors, query_rows: Ints, target_rows: Ints
    ) -> Features:
        rise = (
            targets[f"{self.name} value"][target_rows] - queries[f"{self.name} value"][query_rows]
        ) / self.spread
        distance = np.abs(rise)
        measures = (
            distance == 0,
            np.exp(-8 * distance),
            np.expm1(-2 * distance),
            -np.minimum(distance / 2, 1),
            -1.0 * (rise > 0),
            -1.0 * (rise < 0),
        )
        return dict(zip(self.features, np.nan_to_num(np.array(measures, np.float32)), strict=True))
