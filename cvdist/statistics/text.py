"""What a summary's text is asked to show, and its division into tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from cvdist.errors import InputError, unknown
from cvdist.schemes.final import FINAL
from cvdist.schemes.registry import PAPER
from cvdist.simulation.recipe import INNER_GAMMA, METRIC
from cvdist.statistics.about import About
from cvdist.statistics.limits import BY_DESIGN
from cvdist.statistics.verdict import Verdict

GRID_FORMATS = ("table", "markdown", "latex")
DATA_FORMATS = ("csv", "json")

_ASSESSMENT = ["estimate", "risk", "mse", "rmse"]
_METHODS = ["estimate", "risk_refit", "bias", "sd", "rmse"]
_TESTS = ["estimate", "risk", "risk_refit", "rejects", "rejects_wrong"]
_INTERVALS = ["estimate", "bias", "rmse", "coverage", "width"]
_SELECTION = ["risk", "risk_refit", "rmse", "p_correct"]
_SELECTION_METHODS = ["estimate", "risk_refit", "bias", "rmse", "p_correct"]
_RECORDS = 4  # shown unasked

Reasons = dict[str, pd.Series]  # by statistic: a reason or None for each row


class Request(NamedTuple):
    """The options of `Summary.text`, but for the slice."""

    format: str
    names: Sequence[str]  # of the statistics that are asked for
    optimum: str | None = None
    versus: tuple[str, object] | None = None
    target_se: float | None = None
    across: str | None = None

    def check(self) -> None:
        """Raise InputError unless the options go together."""
        if self.format not in (*GRID_FORMATS, *DATA_FORMATS):
            raise InputError(unknown("format", self.format, [*GRID_FORMATS, *DATA_FORMATS]))
        if self.optimum and self.names and self.optimum not in self.names:
            raise InputError("--optimum and --statistic name different statistics. Give one of them.")
        if self.versus and (self.optimum or self.target_se is not None):
            raise InputError("--versus gives differences, so it cannot go with --optimum or --target-se.")
        if self.across and self.format in DATA_FORMATS:
            raise InputError(
                "CSV and JSON have a row for each cell, so they take no --across. Use another format."
            )


@dataclass(frozen=True)
class Listing:
    """The rows of a summary that are to be shown, with all that their text needs."""

    request: Request
    experiments: Mapping[str, About]
    rows: pd.DataFrame
    # For each row of the summary: `n_test`, its scheme's number of `ratios`, its metric's `words` and
    # `ideal`, and whether its truth `is_sampled`
    facts: pd.DataFrame
    columns: Mapping[str, str]  # of the statistics, by name
    why_empty: Callable[[str], pd.Series]
    uncompared: Reasons
    verdict: Callable[[str, Iterable[int]], Verdict]


@dataclass(frozen=True)
class Section:
    """What one table shows: some rows of one experiment."""

    listing: Listing
    experiment: str
    rows: pd.DataFrame
    names: Sequence[str]  # of its statistics
    across: str | None = None

    @property
    def about(self) -> About:
        return self.listing.experiments[self.experiment]

    @property
    def facts(self) -> pd.DataFrame:
        return self.listing.facts.loc[self.rows.index]

    @property
    def metric(self) -> str:
        """Give the words for what its numbers measure."""
        found = self.facts["words"].unique()
        if len(found) == 1:
            return str(found[0])
        return "value" if self.about.metrics else "loss"

    def why_empty(self, name: str) -> pd.Series:
        """Give each row's reason for having no value of a statistic, or None."""
        reasons = self.listing.why_empty(name)[self.rows.index]
        return reasons if self.listing.request.names else reasons.mask(reasons.isin(BY_DESIGN))

    def why_uncompared(self, name: str) -> pd.Series:
        """Give each row's reason for having a value but no comparison, or None."""
        reasons = self.listing.uncompared.get(name, pd.Series(dtype=object)).reindex(self.rows.index)
        return reasons.where(self.listing.why_empty(name)[self.rows.index].isna())


def sections(listing: Listing) -> Iterator[Section]:
    """Give a table for each experiment, and for each of its metrics unless those go across the columns."""
    request = listing.request
    for key, unordered in listing.rows.groupby("experiment", sort=False):
        experiment = str(key)
        about = listing.experiments[experiment]
        rows = _in_study_order(unordered, about)
        names = request.names or main_statistics(about)
        across = _across(request, about, rows)
        if across == METRIC or not about.metrics:
            yield Section(listing, experiment, rows, names, across)
            continue
        for _, own in rows.groupby(METRIC, sort=False):
            yield Section(listing, experiment, own, names, across)
            names = request.names or [name for name in names if name not in about.records]


def main_statistics(about: About) -> list[str]:
    """Name the statistics that answer an experiment's question."""
    is_plain = all(entry["scheme"] in PAPER and len(entry) == 1 for entry in about.schemes.values())
    is_plain = is_plain and not (about.metrics or about.compare)
    if has_tests(about):
        names = [*_TESTS, "coverage", "width"] if has_intervals(about) else _TESTS
    elif has_intervals(about):
        names = ["estimate", "risk_refit", *_INTERVALS[1:]] if about.metrics else _INTERVALS
    elif INNER_GAMMA in about.swept:
        names = _METHODS
    elif len(about.candidates) > 1:
        names = _SELECTION if is_plain else _SELECTION_METHODS
    else:
        names = _ASSESSMENT if is_plain else _METHODS
    if "rmse" in about.records:
        names = ["mse_refit" if name == "rmse" else name for name in names]
    return [*names, *about.records[:_RECORDS]]


def has_tests(about: About) -> bool:
    return any("test" in entry for entry in about.schemes.values())


def has_intervals(about: About) -> bool:
    return any("interval" in entry for entry in about.schemes.values())


def has_only_truths(about: About) -> bool:
    return {entry["scheme"] for entry in about.schemes.values()} == {FINAL}


def dimensions(about: About) -> list[str]:
    """Name the dimensions that a table can have across its columns."""
    return ["n", *about.swept, "scheme", "gamma", "folds"]


def _across(request: Request, about: About, rows: pd.DataFrame) -> str | None:
    """Choose the dimension across the columns. True values alone have their metrics side by side."""
    if request.across:
        return request.across if request.across in dimensions(about) else None
    if about.metrics and has_only_truths(about) and rows[METRIC].nunique() > 1:
        return METRIC
    return None


def _in_study_order(rows: pd.DataFrame, about: About) -> pd.DataFrame:
    """Sort by n, and then by each swept dimension and the scheme as the study lists them."""
    orders = {**about.values, "scheme": list(about.schemes)}
    places = {"n": rows["n"]}
    for key, values in orders.items():
        places[key] = rows[key].map({value: at for at, value in enumerate(values)})
    return rows.loc[pd.DataFrame(places).sort_values(list(places), kind="stable").index]
