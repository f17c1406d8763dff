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
    "excess": "Subtract G*",
    "relative": "Colour by distance from the best γ",
}

Query = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class View:
    """Any field may be empty or out of date: `Choices` puts a default in its place."""

    experiment: str = ""
    others: tuple[str, ...] = ()
    statistic: str = ""
    plot: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)  # the dimension for x, y, by and facet
    switches: Mapping[str, bool] = field(default_factory=dict)
    at: Mapping[str, str] = field(default_factory=dict)
    cell: Mapping[str, str] = field(default_factory=dict)  # the coordinates of the one that was clicked
    versus: str = ""  # the method from which the others' differences are taken
    zoom: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # x0, x1, y0, y1, by panel number

    def query(self) -> str:
        pairs = [("experiment", self.experiment), *(("with", name) for name in self.others)]
        pairs += [("statistic", self.statistic), ("plot", self.plot), *self.roles.items()]
        pairs += [(key, str(int(on))) for key, on in self.switches.items()]
        pairs += [
            (f"{part}.{key}", text) for part in ("at", "cell") for key, text in getattr(self, part).items()
        ]
        pairs += [("versus", self.versus)] if self.versus else []
        pairs += [(f"zoom.{panel}", "_".join(map(repr, ends))) for panel, ends in self.zoom.items()]
        return "?" + urlencode(pairs)

    @classmethod
    def parse(cls, query: Query) -> "View":
        given = {key: values[-1] for key, values in query.items() if values}
        at, cell, zoom = (
            {key.removeprefix(part): text for key, text in given.items() if key.startswith(part)}
            for part in ("at.", "cell.", "zoom.")
        )
        return cls(
            experiment=given.get("experiment", ""),
            others=tuple(query.get("with", ())),
            statistic=given.get("statistic", ""),
            plot=given.get("plot", ""),
            roles={key: given[key] for key in ROLES if key in given},
            switches={key: given[key] == "1" for key in SWITCHES if key in given},
            at=at,
            cell=cell,
            versus=given.get("versus", ""),
            zoom={panel: ends for panel, text in zoom.items() if (ends := _window(text))},
        )

    @classmethod
    def of(cls, address: str, edits: Query | None = None) -> "View":
        """The view at an address, with some of its entries replaced."""
        return cls.parse({**parse_qs(address.removeprefix("?"), keep_blank_values=True), **(edits or {})})


def _window(text: str) -> tuple[float, ...]:
    try:
        ends = tuple(map(float, text.split("_")))
    except ValueError:
        return ()
    return ends if len(ends) == 4 and all(map(math.isfinite, ends)) else ()
