"""The outputs: what is kept of a replication. Each is a variable of the cube, as is each recorded value."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cvdist.schemes.splitting import Splitting

if TYPE_CHECKING:
    from cvdist.simulation.scores import ScoreTable


class Output(NamedTuple):
    """An output that is derived has `of`, which gives every candidate's value. The selected one's is kept.

    The others come from selection, or are fields of a scheme's `Assessment`.
    """

    of: Callable[["ScoreTable"], np.ndarray] | None = None
    applies: Callable[[Splitting], object] = lambda splitting: True
    fill: np.generic = np.float64(np.nan)


OUTPUTS = {
    "estimate": Output(),
    "risk": Output(),
    "risk_refit": Output(),
    "selected": Output(fill=np.int16(-1)),
    "lower": Output(applies=lambda splitting: splitting.interval),
    "upper": Output(applies=lambda splitting: splitting.interval),
    "p_value": Output(applies=lambda splitting: splitting.test),
    "rejection": Output(applies=lambda splitting: splitting.test),
}


def outputs_of(splittings: Iterable[Splitting]) -> list[str]:
    some = list(splittings)
    return [name for name, output in OUTPUTS.items() if any(map(output.applies, some))]


def fill_of(name: str) -> np.generic:
    return OUTPUTS.get(name, Output()).fill


class Outcomes(dict[str, np.ndarray]):
    """Each output's array over (splitting, replication). A failure is NaN, with `selected` −1."""

    @classmethod
    def empty(cls, names: Iterable[str], shape: tuple[int, int]) -> "Outcomes":
        return cls({name: np.full(shape, fill_of(name)) for name in names})

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def place(self, rows: list[int] | slice, start: int, part: "Outcomes") -> None:
        for name in self.keys() & part.keys():
            self[name][rows, start : start + part[name].shape[1]] = part[name]
