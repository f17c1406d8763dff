"""What the reader looks at, as one plain value that fits in an address. The whole page follows from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlencode

NONE = "-"  # in place of a dimension
ROLES = ("x", "y", "by", "facet")
SWITCHES = {
    "logx": "Log x",
    "logy": "Log values",
    "excess": "Subtract the best possible",
    "relative": "Colour by distance from the best γ",
}

Query = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class View:
    """A page's address. Any field may be empty or out of date: `Choices` puts a default in its place."""

    experiment: str = ""
    others: tuple[str, ...] = ()  # the experiments that it is compared with
    question: str = ""
    statistic: str = ""
    plot: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)  # the dimension for x, y, by and facet
    switches: Mapping[str, bool] = field(default_factory=dict)
    at: Mapping[str, str] = field(default_factory=dict)
    cell: Mapping[str, str] = field(default_factory=dict)  # the coordinates of the one that was clicked
    versus: str = ""  # the method from which the others' differences are taken
    goal: float | None = None
    zoom: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # x0, x1, y0, y1, by panel number

    def query(self) -> str:
        pairs = [("experiment", self.experiment), *(("with", name) for name in self.others)]
        pairs += [("question", self.question), ("statistic", self.statistic), ("plot", self.plot)]
        pairs += self.roles.items()
        pairs += [(key, str(int(is_on))) for key, is_on in self.switches.items()]
        pairs += [(f"at.{key}", text) for key, text in self.at.items()]
        pairs += [(f"cell.{key}", text) for key, text in self.cell.items()]
        if self.versus:
            pairs.append(("versus", self.versus))
        if self.goal is not None:
            pairs.append(("goal", repr(self.goal)))
        pairs += [(f"zoom.{panel}", "_".join(map(repr, ends))) for panel, ends in self.zoom.items()]
        return "?" + urlencode(pairs)

    @classmethod
    def parse(cls, query: Query) -> "View":
        given = {key: values[-1] for key, values in query.items() if values}
        windows = {panel: _numbers(text, 4) for panel, text in _under("zoom.", given).items()}
        return cls(
            experiment=given.get("experiment", ""),
            others=tuple(query.get("with", ())),
            question=given.get("question", ""),
            statistic=given.get("statistic", ""),
            plot=given.get("plot", ""),
            roles={key: given[key] for key in ROLES if key in given},
            switches={key: given[key] == "1" for key in SWITCHES if key in given},
            at=_under("at.", given),
            cell=_under("cell.", given),
            versus=given.get("versus", ""),
            goal=next(iter(_numbers(given.get("goal", ""), 1)), None),
            zoom={panel: ends for panel, ends in windows.items() if ends},
        )

    @classmethod
    def of(cls, address: str, edits: Query | None = None) -> "View":
        """Give the view at an address, with some of its entries replaced."""
        return cls.parse({**parse_qs(address.removeprefix("?"), keep_blank_values=True), **(edits or {})})


def _under(prefix: str, given: Mapping[str, str]) -> dict[str, str]:
    return {key.removeprefix(prefix): text for key, text in given.items() if key.startswith(prefix)}


def _numbers(text: str, count: int) -> tuple[float, ...]:
    """Read that many finite numbers, or else none."""
    try:
        numbers = tuple(map(float, text.split("_")))
    except ValueError:
        return ()
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else ()
