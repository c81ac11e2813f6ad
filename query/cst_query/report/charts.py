"""Line charts, as shares of a plot's width and height. The template turns them into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_MOST_POINTS = 200


class Point(NamedTuple):
    x: float
    y: float


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float] = (0, 0.25, 0.5, 0.75, 1)
    format: str = "{:.0%}"

    @classmethod
    def covering(cls, title: str, low: float, high: float, least_step: float) -> "Axis":
        """A few round ticks."""
        rough = max((high - low) / 5, least_step)
        unit = 10 ** np.floor(np.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        first = np.floor(low / step)
        return cls(
            title, (np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step).tolist(), "{:g}"
        )

    @property
    def labels(self) -> list[tuple[float, str]]:
        return list(zip(self.place(self.ticks), map(self.format.format, self.ticks), strict=True))

    def place(self, values: ArrayLike) -> list[float]:
        return list((np.asarray(values, float) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]))


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: dict[str, list[Point]]  # by name

    @classmethod
    def of(cls, title: str, x: Axis, y: Axis, xs: ArrayLike, lines: dict[str, ArrayLike]) -> "Chart":
        """A long line keeps evenly spaced points."""
        kept = np.unique(np.linspace(0, np.size(xs) - 1, _MOST_POINTS).round().astype(int))
        across = x.place(np.asarray(xs)[kept])
        placed = {name: [*map(Point, across, y.place(np.asarray(ys)[kept]))] for name, ys in lines.items()}
        return cls(title, x, y, placed)


def convergence(title: str, unit: str, history: Sequence[float]) -> Chart:
    x = Axis.covering(unit, 0, len(history), least_step=1)
    y = Axis.covering("objective per token", min(history), max(history), least_step=1e-3)
    return Chart.of(title, x, y, np.arange(len(history)) + 1, {"objective": history})
