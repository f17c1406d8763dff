"""An experiment's request laid onto what a store has: longer axes, other cells and more replications."""

import functools
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from cvdist.errors import InputError, printable
from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.models.batch import Batch
from cvdist.runner.cases import Case
from cvdist.runner.stopping import Target, target_of
from cvdist.runner.work.stored import Position, StoredExperiment
from cvdist.schemes.ratios import ratios_at
from cvdist.schemes.registry import PAPER, Inner, Method
from cvdist.schemes.splitter import MAX_FITS
from cvdist.schemes.splitting import NoSuchSplit, Splitting, shared_fits
from cvdist.simulation.recipe import Recipe
from cvdist.store.records import Axes, Layout, Settings, Slot, are_numbers
from cvdist.store.series import Series
from cvdist.study.cells import Cell, cells_at, inner_at, splittings_of
from cvdist.study.schema import Experiment
from cvdist.study.selecting import most_complex_first
from cvdist.study.values import distinct, exact

log = logging.getLogger(__name__)

_MOST_REASONS = 5


@dataclass(frozen=True, eq=False)
class AskedCells:
    """The cells that a study asks for at one n. Most series of that n share them."""

    by_slot: dict[Slot, Cell]
    batch: Batch  # of their splittings, in replication 0


@dataclass(frozen=True)
class Wanted:
    """A series that the study asks for, and what the store's record of it must become."""

    asked: AskedCells
    case: Case  # of replication 0
    stored: Series | None
    target: Target
    dropped: frozenset[Slot] = frozenset()  # the stored cells that get no more replications
    has_new_cells: bool = True  # which may be dropped ones that are asked for again

    @property
    def is_recorded(self) -> bool:
        """Whether the store's record already says all this."""
        if self.stored is None or self.has_new_cells or self.dropped != self.stored.dropped:
            return False
        return self.target == (self.stored.replications, self.stored.stop)


class Request:
    """One experiment of a study, series by series. `swept` has its values, spelt as the store has them."""

    def __init__(
        self,
        experiment: Experiment,
        swept: dict[str, list[Any]],
        recipe: Recipe,
        seed: int,
        stored: StoredExperiment | None,
    ) -> None:
        self.experiment = experiment
        self.swept = swept
        self.recipe = recipe
        self.seed = seed
        self.stored = stored
        self.old = stored.layout if stored else None
        self.axes = _grown_axes(self.old.axes if self.old else Axes(), experiment, swept)
        self.schemes = dict(self.old.schemes) if self.old else {}
        self.schemes |= {entry.label: entry.options for entry in experiment.entries}
        self.settings = self._settings()
        self._left_out: list[str] = []  # the reasons why some cells do not exist
        self._asked: dict[tuple[int, str], AskedCells] = {}  # by n and inner ratio
        self.series = dict(self._series())
        if not self.series:
            raise InputError(f"no cell exists ({self._reasons()}). Raise n, or choose ratios nearer to 0.5.")

    @property
    def is_recorded(self) -> bool:
        """Whether the store's records already ask for all that the request does."""
        return all(wanted.is_recorded for wanted in self.series.values())

    @property
    def first_case(self) -> Case:
        return next(iter(self.series.values())).case

    def with_swept(self, swept: dict[str, list[Any]]) -> "Request":
        if repr(swept) == repr(self.swept):
            return self
        return Request(self.experiment, swept, self.recipe, self.seed, self.stored)

    def with_engine(self, engine: str) -> "Request":
        recipe = replace(self.recipe, engine=engine)
        return Request(self.experiment, self.swept, recipe, self.seed, self.stored)

    def warn_of_left_out(self, name: str) -> None:
        if self._left_out:
            log.warning("%s: cells left out: %s.", name, printable(self._reasons()))

    def warn_of_order(self, name: str) -> None:
        """Say where the one-standard-error rule is given a grid that is not in order of simplicity."""
        if not self.experiment.needs_standard_errors:
            return
        swept = self.experiment.sweep.get("candidates", [self.experiment.candidates])
        lists = swept.values() if isinstance(swept, dict) else swept
        for parameter in dict.fromkeys(filter(None, map(most_complex_first, lists))):
            log.warning(
                '%s: "1se" takes the first candidate that is good enough, and the grid of %s does not go '
                "from the simplest to the most complex. Put it in that order.",
                name,
                printable(parameter),
            )

    def witness(self) -> Case:
        """Give the case from which the store's sample is drawn: that at the start of every axis."""
        case = self.first_case
        stored_labels = self.old.named if self.old else {}
        named = {key: labels | case.recipe.named.get(key, {}) for key, labels in stored_labels.items()}
        recipe = replace(case.recipe, named=case.recipe.named | named)
        point = {key: values[0] for key, values in self.axes.sweep.items()}
        point |= {key: case.point[key] for key in recipe.same_fits}  # the first metric may be gone
        return Case(recipe, point, replace(case.batch, n=self.axes.n[0]))

    def case_of(self, series: Series) -> Case | None:
        """Give the case of a stored series, with each of its cells that the study has the means for."""
        assert self.old
        recipe = self.recipe
        needs_study = recipe.files or recipe.parts or recipe.named or "candidates" in self.swept
        if needs_study and any(value not in self.swept[key] for key, value in series.point.items()):
            return None
        labels = {entry.label for entry in self.experiment.entries}
        cells = [c for c in series.cells if c.scheme in labels or "splitter" not in self.schemes[c.scheme]]
        splittings = {each.key: each for each in rebuilt_splittings(self.old, cells)}
        inner = inner_at(self.experiment.inner_method, series.point)
        batch = self._batch(series.n, tuple(splittings.values()), inner)
        records = tuple(self.old.facts.records)
        return Case(recipe, series.point, replace(batch, records=records), self.experiment.timeout)

    def _settings(self) -> Settings:
        asked = self.experiment
        inner = asked.inner_entry.options if asked.inner_entry else None
        given = asked.model_dump(include=set(Settings.model_fields) - {"inner", "engine"})
        if self.old is None:
            return Settings(**given, inner=inner, engine=self.recipe.engine)
        # The verdict has seen to it that no stored cell has used these otherwise.
        used = keys_used_by([*(entry.options for entry in asked.entries), inner or {}])
        update = {key: given[key] for key in used} | {"engine": self.recipe.engine}
        return self.old.settings.model_copy(update=update)

    def _series(self) -> Iterator[tuple[Position, Wanted]]:
        along = []  # for each swept dimension, the positions that are asked for
        for key, values in self.axes.sweep.items():
            positions = {exact(value): index for index, value in enumerate(values)}
            along.append([positions[exact(value)] for value in self.swept[key]])
        sizes = {n: index for index, n in enumerate(self.axes.n)}
        inner_method = self.experiment.inner_method
        for n, place in itertools.product(sorted(self.experiment.n), itertools.product(*along)):
            point = {
                key: values[at] for (key, values), at in zip(self.axes.sweep.items(), place, strict=True)
            }
            asked = self._cells_at(n, inner_at(inner_method, point))
            if asked.by_slot:
                position = (sizes[n], *place)
                case = Case(self.recipe, point, asked.batch, self.experiment.timeout)
                yield position, self._wanted(position, asked, case)

    def _cells_at(self, n: int, inner: Inner | None) -> AskedCells:
        key = (n, str(inner.gamma) if inner else "")
        if key not in self._asked:
            found = cells_at(self.experiment, n, inner)
            self._left_out += found.left_out
            cells = sorted(found.existing, key=lambda cell: (cell.scheme, float(cell.gamma)))
            batch = self._batch(n, splittings_of(cells), inner)
            _check_fits(batch)
            self._asked[key] = AskedCells({self._slot(cell): cell for cell in cells}, batch)
        return self._asked[key]

    def _slot(self, cell: Cell) -> Slot:
        return self.axes.schemes.index(cell.scheme), self._gammas[str(cell.gamma)]

    @functools.cached_property
    def _gammas(self) -> dict[str, int]:
        return {gamma: index for index, gamma in enumerate(self.axes.gamma)}

    def _batch(self, n: int, splittings: tuple[Splitting, ...], inner: Inner | None) -> Batch:
        return Batch(self.seed, n, range(1), splittings, self.settings.shuffle, inner, self.recipe.parts)

    def _wanted(self, position: Position, asked: AskedCells, case: Case) -> Wanted:
        """Lay the asked cells onto a series. One that is not asked for is dropped once it would cost work."""
        if self.stored is None or position not in self.stored.series:
            return Wanted(asked, case, None, target_of(self.experiment))
        series = self.stored.series[position]
        _check_same_splits(series, asked)
        is_finished = self.stored.is_finished(position)
        revived = series.dropped & asked.by_slot.keys()
        if revived and is_finished and not self.experiment.until:
            keys = {asked.by_slot[slot].splitting.key for slot in revived}
            if self.stored.holds(position, keys, self.experiment.replications):
                revived = frozenset()
        has_new_cells = bool(revived or asked.by_slot.keys() - set(series.slots))
        unasked = set(series.slots) - series.dropped - asked.by_slot.keys()
        reached = self.stored.reached(position)
        target = target_of(self.experiment, series, reached, has_new_cells, has_fewer_cells=bool(unasked))
        dropped = series.dropped - revived
        if not is_finished or target.replications > series.replications or target.is_running:
            dropped |= unasked
        return Wanted(asked, case, series, target, frozenset(dropped), has_new_cells)

    def _reasons(self) -> str:
        reasons = list(dict.fromkeys(self._left_out))
        if len(reasons) > _MOST_REASONS:
            reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS:,} more"]
        return "; ".join(reasons)


def method_of(entry: dict[str, Any], settings: Settings) -> Method:
    return Method(entry, settings.permutations, settings.gap, settings.level)


def rebuilt_splittings(layout: Layout, cells: list[Cell]) -> Iterator[Splitting]:
    """Yield the splittings of stored cells in full, where today's schemes still make them."""
    for cell in cells:
        try:
            splitting = method_of(layout.schemes[cell.scheme], layout.settings).at(
                cell.gamma, cell.splitting.n
            )
        except NoSuchSplit:
            continue
        if splitting.key == cell.splitting.key:
            yield splitting


def keys_used_by(entries: list[dict[str, Any]]) -> set[str]:
    """Tell which of an experiment's keys `permutations` and `level` these schemes depend on."""
    used = {"permutations" for entry in entries if entry.get("scheme") == "permutation"}
    return used | {"level" for entry in entries if "interval" in entry or "test" in entry}


def with_engine_of(layout: Layout, recipe: Recipe) -> Recipe:
    """Keep to a stored experiment's engine, unless the study rules the compiled one out."""
    return recipe if layout.settings.engine == COMPILED else replace(recipe, engine=SCIKIT_LEARN)


def _check_same_splits(series: Series, asked: AskedCells) -> None:
    for slot, cell in zip(series.slots, series.cells, strict=True):
        if slot in asked.by_slot and asked.by_slot[slot].splitting.key != cell.splitting.key:
            raise InputError(f"{cell.scheme} now splits in another way than in the store. Use another label.")


def _grown_axes(axes: Axes, experiment: Experiment, swept: dict[str, list[Any]]) -> Axes:
    """Append what is new to each axis, in order."""
    labels = [entry.label for entry in experiment.entries]
    if set(labels) <= set(PAPER):
        labels.sort(key=list(PAPER).index)
    ratios = {
        ratio
        for gamma in distinct(entry.gamma for entry in experiment.entries)
        for n in experiment.n
        for ratio in ratios_at(gamma, n)
    }
    sweep = {}
    for key in axes.sweep or swept:
        values = sorted(swept[key]) if are_numbers(swept[key]) else swept[key]
        sweep[key] = distinct(axes.sweep.get(key, []) + values)
    return Axes(
        schemes=list(dict.fromkeys(axes.schemes + labels)),
        n=list(dict.fromkeys(axes.n + sorted(experiment.n))),
        gamma=list(dict.fromkeys(axes.gamma + [str(ratio) for ratio in sorted(ratios, key=float)])),
        sweep=sweep,
    )


def _check_fits(batch: Batch) -> None:
    limited = [each for each in batch.splittings if batch.inner or not each.is_of_paper]
    fits = shared_fits(limited)
    if batch.inner and limited:
        fits *= batch.inner.at(batch.n).fits + 1
    if fits > MAX_FITS:
        raise InputError(
            f"one replication at n = {batch.n:,} takes {fits:,} fits of each candidate, which is past the "
            f"limit of {MAX_FITS:,}. Ask for fewer repeats, resamples, folds or ratios."
        )
