"""An experiment's request laid onto what a store has: longer axes, more cells and more replications."""

import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from cvdist.errors import InputError, printable
from cvdist.models.protocol import Batch
from cvdist.runner.batches import Case
from cvdist.schemes.ratios import ratios_at
from cvdist.schemes.registry import PAPER, Inner, Method
from cvdist.schemes.splitter import MAX_FITS
from cvdist.schemes.splitting import shared_fits
from cvdist.simulation.outputs import outputs_of
from cvdist.simulation.recipe import Recipe
from cvdist.store.records import Axes, CellRecord, CellSet, Layout, SeriesRecord, Settings, are_numbers
from cvdist.store.series import Series
from cvdist.study.cells import Cell, cells_at, fits_of, inner_at, splittings_of
from cvdist.study.schema import Experiment
from cvdist.study.values import distinct, exact

log = logging.getLogger(__name__)

Position = tuple[int, ...]


@dataclass(frozen=True)
class Wanted:
    """A series that the request asks for, with the cells that the store has there too."""

    cells: tuple[Cell, ...]
    case: Case  # of replication 0
    old: SeriesRecord | None
    has_new_cells: bool


class Request:
    def __init__(
        self,
        experiment: Experiment,
        swept: dict[str, list[Any]],
        recipe: Recipe,
        seed: int,
        old: Layout | None,
    ) -> None:
        """`swept` has the experiment's values, spelt as the store has them."""
        self.experiment, self.recipe, self.seed, self.old = experiment, recipe, seed, old
        self.axes = _grown(old.axes if old else Axes(), experiment, swept)
        self.schemes = (old.schemes if old else {}) | {
            each.label: each.options for each in experiment.entries
        }
        self.settings = self._settings()
        self.left_out: list[str] = []
        self._known: dict[Any, Any] = {}
        self._slots = [
            {each: i for i, each in enumerate(axis)} for axis in (self.axes.schemes, self.axes.gamma)
        ]
        self.series = dict(self._series(swept))
        if not self.series:
            raise InputError(f"no cell exists ({self._reasons()}). Raise n, or choose ratios nearer to 0.5.")

    def warn_of_left_out(self, name: str) -> None:
        if self.left_out:
            log.warning("%s: cells left out: %s.", name, printable(self._reasons()))

    def cell_set(
        self, wanted: Wanted, counts: dict[tuple[int, str], int], truth_outputs: tuple[str, ...]
    ) -> CellSet:
        """`counts` has the numbers of splits that only the data tell."""
        inner = wanted.case.batch.inner

        def record(cell: Cell) -> CellRecord:
            each, (schemes, gammas) = cell.splitting, self._slots
            splits, effective = counts.get((each.n, each.key), each.splits), each.gamma_effective
            outline = each.key, each.kind, each.size, splits, effective if each.size else None
            fits = fits_of(each, inner) * splits // each.splits
            return CellRecord(schemes[cell.scheme], gammas[str(cell.gamma)], *outline, fits)

        def make() -> CellSet:
            outputs = dict.fromkeys([*outputs_of(wanted.case.batch.splittings), *truth_outputs])
            return CellSet(cells=[*map(record, wanted.cells)], outputs=list(outputs))

        return self._once(("set", id(wanted.cells), truth_outputs), make)

    def case_of(self, series: Series) -> Case | None:
        """Of a stored series, as far as the study has what it takes."""
        if series.position in self.series:
            return self.series[series.position].case
        inner, asked = inner_at(self.experiment.inner_method, series.point), self.experiment.swept
        needs_study = self.recipe.files or self.recipe.parts or self.recipe.named or "candidates" in asked
        if needs_study and any(value not in asked[key] for key, value in series.point.items()):
            return None
        cells = [cell for cell in series.cells if "splitter" not in self.schemes[cell.scheme]]
        live = tuple(method_of(self.schemes[c.scheme], self.settings).at(c.gamma, series.n) for c in cells)
        batch = Batch(self.seed, series.n, range(1), live, self.settings.shuffle, inner, self.recipe.parts)
        return Case(self.recipe, series.point, batch)

    def check_splitters(self, series: Series) -> None:
        asked = {entry.label for entry in self.experiment.entries}
        for label in {cell.scheme for cell in series.cells} - asked:
            if "splitter" in self.schemes[label]:
                raise InputError(
                    f"the store has the splitter {label} at n = {series.n:,}, which must grow with the other "
                    "schemes, and cvdist runs nothing that a store names. Keep it in the study."
                )

    def _settings(self) -> Settings:
        asked, old = self.experiment, self.old.settings if self.old else None
        given = asked.model_dump(include=set(Settings.model_fields) - {"inner", "engine"})
        given |= {"inner": asked.inner_entry and asked.inner_entry.options, "engine": self.recipe.engine}
        given["frames"] = True
        if old is None:
            return Settings(**given)
        uses = uses_of([*(each.options for each in asked.entries), given["inner"] or {}])
        return old.model_copy(
            update={key: given[key] for key in uses}
        )  # which no stored cell has used otherwise

    def _series(self, swept: dict[str, list[Any]]) -> Iterator[tuple[Position, Wanted]]:
        axes, records = self.axes, {each.position: each for each in self.old.series} if self.old else {}
        along = [{exact(value): i for i, value in enumerate(values)} for values in axes.sweep.values()]
        places = [
            [known[exact(value)] for value in swept[key]]
            for key, known in zip(axes.sweep, along, strict=True)
        ]
        sizes = {n: i for i, n in enumerate(axes.n)}
        for n, at in itertools.product(sorted(self.experiment.n), list(itertools.product(*places))):
            point = {key: values[i] for (key, values), i in zip(axes.sweep.items(), at, strict=True)}
            inner, old = inner_at(self.experiment.inner_method, point), records.get((sizes[n], *at))
            key = n, inner and str(inner.gamma), old and old.cells
            cells, batch, is_new = self._once(key, lambda: self._cells(n, inner, old))  # noqa: B023
            if cells:
                case = Case(self.recipe, point, batch, self.experiment.timeout)
                yield (sizes[n], *at), Wanted(cells, case, old, is_new)

    def _cells(self, n: int, inner: Inner | None, old: SeriesRecord | None) -> tuple[Any, Batch, bool]:
        asked = cells_at(self.experiment, n, inner)
        self.left_out += asked.left_out
        union = {(cell.scheme, cell.gamma): cell for cell in asked.existing}
        stored = self.old.cell_sets[old.cells].cells if self.old and old else []
        for record in stored if union else []:
            place = self.axes.schemes[record.scheme], Fraction(self.axes.gamma[record.gamma])
            cell = union.get(place) or Cell(
                *place, method_of(self.schemes[place[0]], self.settings).at(place[1], n)
            )
            if cell.splitting.key != record.key:
                raise InputError(
                    f"{cell.scheme} now splits in another way than in the store. Use another label."
                )
            union[place] = cell
        cells = tuple(sorted(union.values(), key=lambda cell: (cell.scheme, float(cell.gamma))))
        batch = Batch(
            self.seed, n, range(1), splittings_of(cells), self.settings.shuffle, inner, self.recipe.parts
        )
        _check_fits(batch)
        return cells, batch, len(cells) > len(stored)

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._known:
            self._known[key] = make()
        return self._known[key]

    def _reasons(self) -> str:
        reasons = list(dict.fromkeys(self.left_out))
        return "; ".join(reasons[:5]) + (f"; and {len(reasons) - 5:,} more" if len(reasons) > 5 else "")

    def use(self, recipe: Recipe) -> None:
        ways = {"engine": recipe.engine}
        self.recipe, self.settings = recipe, self.settings.model_copy(update=ways)
        self.series = {at: replace(w, case=replace(w.case, recipe=recipe)) for at, w in self.series.items()}


def method_of(entry: dict[str, Any], settings: Settings) -> Method:
    return Method(entry, settings.permutations, settings.gap, settings.level)


def uses_of(entries: list[dict[str, Any]]) -> set[str]:
    """Which of an experiment's keys `permutations` and `level` these schemes depend on."""
    uses = {"permutations" for entry in entries if entry.get("scheme") == "permutation"}
    return uses | {"level" for entry in entries if "interval" in entry}


def _grown(axes: Axes, experiment: Experiment, swept: dict[str, list[Any]]) -> Axes:
    entries, order = experiment.entries, {name: i for i, name in enumerate(PAPER)}
    labels = [each.label for each in entries]
    ratios = {
        ratio
        for gamma in distinct(e.gamma for e in entries)
        for n in experiment.n
        for ratio in ratios_at(gamma, n)
    }
    return Axes(
        schemes=list(
            dict.fromkeys(
                axes.schemes
                + (sorted(labels, key=order.__getitem__) if order.keys() >= set(labels) else labels)
            )
        ),
        n=list(dict.fromkeys(axes.n + sorted(experiment.n))),
        gamma=list(dict.fromkeys(axes.gamma + [str(ratio) for ratio in sorted(ratios, key=float)])),
        sweep={
            key: distinct(
                axes.sweep.get(key, []) + (sorted(swept[key]) if are_numbers(swept[key]) else swept[key])
            )
            for key in axes.sweep or swept
        },
    )


def _check_fits(batch: Batch) -> None:
    limited = [each for each in batch.splittings if batch.inner or not each.is_of_paper]
    fits = shared_fits(limited) * (batch.inner.at(batch.n).fits + 1 if batch.inner and limited else 1)
    if fits > MAX_FITS:
        raise InputError(
            f"one replication at n = {batch.n:,} takes {fits:,} fits of each candidate, which is past the "
            f"limit of {MAX_FITS:,}. Ask for fewer repeats, resamples, folds or ratios."
        )
