"""Which series of other stores computed what an experiment asks for, whatever they are called."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from cvdist.errors import InputError, printable
from cvdist.runner.work import compatibility
from cvdist.runner.work.request import Request, method_of, rebuilt_splittings
from cvdist.runner.work.reuse.plan import Offer, Sources
from cvdist.runner.work.reuse.routes import SourceSeries
from cvdist.runner.work.sameness.fingerprint import Fingerprint
from cvdist.runner.work.sameness.recheck import Pair, recheck
from cvdist.runner.work.sameness.verdict import Answer, Verdict, compare
from cvdist.runner.work.stored import Position, StoredExperiment
from cvdist.runner.work.trial_results import TrialResults
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.recipe import INNER_GAMMA
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Layout, point_key
from cvdist.store.series import Series, series_of
from cvdist.study.cells import inner_at
from cvdist.study.values import canonical, exact

log = logging.getLogger(__name__)

_UNSET = {"": "left to the model"}


def experiments_in(stores: Sequence[StoreLike], seed: int) -> tuple[StoredExperiment, ...]:
    """List the experiments of the stores to reuse. A store with other random numbers is refused."""
    found = []
    for backend in {str(each): each for each in map(backend_at, stores)}.values():
        manifest = read_manifest(backend)
        if manifest.seed != seed:
            raise InputError(
                f"{backend} was made with seed {manifest.seed}, and the study has {seed}, so they have no "
                "replication in common. Use its seed, or do not reuse it."
            )
        changed = compatibility.changed_streams(manifest)
        if changed:
            raise InputError(f"{backend} has other random draws ({', '.join(changed)}). Do not reuse it.")
        found += [
            StoredExperiment(name, manifest, ledger_of(backend, manifest)) for name in manifest.experiments
        ]
    return tuple(found)


class Search:
    """Looks for the series of one experiment, whose `layout` is up to date, in other stores."""

    def __init__(
        self, name: str, request: Request, layout: Layout, findings: TrialResults, accept_changes: bool
    ) -> None:
        self.name = name
        self.request = request
        self.layout = layout
        self.findings = findings
        self.accept_changes = accept_changes
        self.now = Fingerprint.of_store(layout)
        self.series = {
            each.position: each for each in series_of(name, layout) if each.position in request.series
        }
        self.index: dict[Hashable, dict[Position, str]] = {}  # by key: the series, and how each spells it
        for position, series in self.series.items():
            for key, spelling in self._keys(layout, self.now, series).items():
                self.index.setdefault(key, {})[position] = spelling

    def offers(self, experiments: Sequence[StoredExperiment]) -> list[Offer]:
        others = [each for each in experiments if str(each) != str(self.request.stored)]
        return list(filter(None, map(self._offer, others)))

    def _offer(self, stored: StoredExperiment) -> Offer | None:
        """Find what one experiment can give. If it seems to match and gives nothing, a warning says why."""
        then = Fingerprint.of_store(stored.layout, stored.manifest)
        # The same built-in model, or a user's class of the same name.
        if then.model.rpartition(":")[1:] != self.now.model.rpartition(":")[1:]:
            return None
        verdict = compare(then.matched_with(self.now), self.now)
        matches = list(self._matches(stored, then))
        if not matches and not then.corrections:
            return None
        if verdict.answer is not Answer.DIFFERENT:
            evidence = recheck(
                self.findings, stored.ledger, [pair for _, pair in matches], verdict.may_be_local
            )
            verdict = verdict.after(evidence, self.accept_changes)
        if verdict.answer is not Answer.SAME:
            remedy = self._remedy(verdict, then)
            text = f"{self.name} takes nothing from {stored}: {verdict.explanation()} {remedy}"
            log.warning("%s", printable(text))
            return None
        sources: Sources = {}
        for position, pair in matches:
            keys = frozenset(each.key for each in pair.case.batch.splittings)
            sources.setdefault(position, []).append(SourceSeries(stored.ledger, pair.series, keys))
        return Offer(sources, verdict.record(f"took results from {stored}"))

    def _remedy(self, verdict: Verdict, then: Fingerprint) -> str:
        if verdict.answer is Answer.CHECK_AGAIN:
            return "If you know that no value has changed, add --accept-changes."
        if then.engine != self.now.engine and not then.corrections and not verdict.finding:
            return f'To take its values, set engine = "{then.engine}".'
        return "Those values are computed afresh."

    def _keys(self, layout: Layout, fingerprint: Fingerprint, series: Series) -> dict[Hashable, str]:
        """Give a series' n, inner scheme and resolved parameters as keys, each with its exact spelling.

        There are two keys, since a model may pick other candidates at each swept point.
        """
        settings = layout.settings
        inner = inner_at(method_of(settings.inner, settings) if settings.inner else None, series.point)
        design = (
            series.n,
            settings.shuffle,
            settings.compare,
            (inner.gamma, inner.at(series.n)) if inner else None,
        )
        defaults = {key: fingerprint.defaults.get(key, value) for key, value in self.now.defaults.items()}
        defaults = {key: _UNSET if '{"repr"' in exact(value) else value for key, value in defaults.items()}
        given = fingerprint.parameters | _swept_parameters(layout, series)
        keys: dict[Hashable, str] = {}
        for known in (defaults, defaults | dict.fromkeys(["candidates", "loss"], _UNSET)):
            values = fingerprint.by_content(known | given, self.now)
            keys[design, canonical(values)] = exact(
                values if layout.source_hash else values.get("candidates")
            )
        return keys

    def _matches(self, stored: StoredExperiment, then: Fingerprint) -> Iterator[tuple[Position, Pair]]:
        """Yield each series of ours that a stored one serves, with the case of what the two share."""
        old = stored.layout
        records = tuple(self.layout.facts.records)
        if not set(old.facts.records) >= set(records):
            return
        rebuilt: dict[int, set[Splitting]] = {}  # for each set of cells, which many series share
        for series in stored.series.values():
            for position, is_spelt_alike in self._namesakes(stored, then, series).items():
                if id(series.cells) not in rebuilt:
                    rebuilt[id(series.cells)] = set(rebuilt_splittings(old, list(series.cells)))
                case = self.request.series[position].case
                shared = tuple(each for each in case.batch.splittings if each in rebuilt[id(series.cells)])
                if not shared or not self._suits(old, series, self.series[position]):
                    continue
                pair = Pair(
                    series, replace(case, batch=replace(case.batch, splittings=shared, records=records))
                )
                # A model may tell 1 from 1.0.
                if is_spelt_alike or recheck(self.findings, stored.ledger, [pair], True).replications:
                    yield position, pair

    def _namesakes(self, stored: StoredExperiment, then: Fingerprint, series: Series) -> dict[Position, bool]:
        """Find our series that have a stored one's key, and tell for each whether it is spelt alike."""
        if not stored.ledger.marks(series):
            return {}
        return {
            position: ours == theirs
            for key, theirs in self._keys(stored.layout, then, series).items()
            for position, ours in self.index.get(key, {}).items()
        }

    def _suits(self, old: Layout, series: Series, ours: Series) -> bool:
        """Tell whether a series has our data and outputs, in a form that we can take."""
        digest = self.layout.facts.data_digests.get(point_key(ours.position))
        if old.facts.data_digests.get(point_key(series.position), digest) != digest:
            return False
        if set(ours.variables) - set(series.variables) - {"lower", "upper"}:
            return False
        # Sums serve only for sums, and they were taken around the best risk.
        is_summed_alike = not ours.shard and series.truth.best_risk == ours.truth.best_risk
        return series.candidates == ours.candidates and bool(series.shard or is_summed_alike)


def _swept_parameters(layout: Layout, series: Series) -> dict[str, Any]:
    """Give what a series' swept point sets, with each label replaced by its value."""
    point = {
        key: layout.named.get(key, {}).get(value, value) if isinstance(value, str) else value
        for key, value in series.point.items()
        if not (layout.settings.inner and key == INNER_GAMMA)
    }
    if not isinstance(point.get("candidates", []), list):
        point["candidates"] = [point["candidates"]]
    return point
