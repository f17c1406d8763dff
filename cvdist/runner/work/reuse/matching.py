"""Which series of other stores computed what an experiment asks for, whatever they are called."""

import contextlib
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cvdist.errors import InputError, printable
from cvdist.runner.trial import Trial
from cvdist.runner.trial.facts import Described
from cvdist.runner.work import compatibility
from cvdist.runner.work.changes import Past, recorded
from cvdist.runner.work.identity import Identity
from cvdist.runner.work.recheck import Evidence, Pair, recheck
from cvdist.runner.work.request import Position, Request, method_of
from cvdist.runner.work.reuse.copying import Lender
from cvdist.runner.work.reuse.loans import Lenders, Offer
from cvdist.schemes.splitting import NoSuchSplit, Splitting
from cvdist.simulation.recipe import COMPILED, INNER_GAMMA, SCIKIT_LEARN
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.records import Layout, point_key
from cvdist.store.series import Series, series_of
from cvdist.study.cells import inner_at
from cvdist.study.values import canonical, exact

log = logging.getLogger(__name__)

_UNSET = {"": "left to the model"}


def experiments_in(stores: Sequence[StoreLike], seed: int) -> tuple[Past, ...]:
    found = []
    for backend in {str(each): each for each in map(backend_at, stores)}.values():
        manifest = read_manifest(backend)
        if manifest.seed != seed:
            raise InputError(
                f"{backend} was made with seed {manifest.seed}, and the study has {seed}, so they have no "
                "replication in common. Use its seed, or do not reuse it."
            )
        if changed := compatibility.changed_streams(manifest):
            raise InputError(f"{backend} has other random draws ({', '.join(changed)}). Do not reuse it.")
        found += [Past(name, manifest, ledger_of(backend, manifest)) for name in manifest.experiments]
    return tuple(found)


class Search:
    """For one experiment, whose `layout` is up to date."""

    def __init__(
        self, name: str, request: Request, layout: Layout, trial: Trial, found: dict[str, Described]
    ) -> None:
        self.name, self.request, self.layout, self.trial, self.found = name, request, layout, trial, found
        self.identity = Identity.stored(layout)
        self.series = {s.position: s for s in series_of(name, layout) if s.position in request.series}
        self.index: dict[Any, dict[Position, str]] = {}
        for position, series in self.series.items():
            for key, spelling in self._keys(layout, self.identity, series).items():
                self.index.setdefault(key, {})[position] = spelling

    def offers(
        self, pasts: Sequence[Past], own: Past | None, *, is_repeatable: bool, accept: bool
    ) -> list[Offer]:
        others = (each for each in pasts if not own or str(each) != str(own))
        return [offer for each in others if (offer := self._offer(each, is_repeatable, accept))]

    def _offer(self, past: Past, is_repeatable: bool, accept: bool) -> Offer | None:
        """A warning says why an experiment that seems to be the same gives nothing."""
        then = Identity.stored(past.layout)
        if not self._is_like(then) or not (matches := list(self._matches(past, then))):
            return None
        edits, (upgraded, needs_word) = (
            self.identity.code_edits_since(then),
            past.upgrades(self.layout.facts.versions),
        )
        pairs = [pair for _, pair in matches] if is_repeatable else []
        may_differ = bool(edits) or past.layout.revision < self.layout.revision
        evidence, what = self._recheck(past, pairs, may_differ), edits + upgraded
        obstacle = self._other_engine(past.layout) or evidence.difference
        if not obstacle and (edits or needs_word) and not accept:
            obstacle = f"{evidence} If you know that no value has changed, add --accept-changes."
        if obstacle:
            text = f"{self.name} takes nothing from {past}{': ' * bool(what)}{'; '.join(what)}. {obstacle}"
            log.warning("%s", printable(text))
            return None
        lenders = Lenders()
        for position, pair in matches:
            lenders.setdefault(position, []).append(self._lender(past, position, pair))
        return Offer(
            lenders, recorded([f"took results from {past}", *what], evidence, self.identity.diff_since(then))
        )

    def _is_like(self, then: Identity) -> bool:
        """The same built-in model, or a user's class of the same name."""
        return then.model.rpartition(":")[1:] == self.identity.model.rpartition(":")[1:]

    def _keys(self, layout: Layout, identity: Identity, series: Series) -> dict[Any, str]:
        """All that decides a series' values, but for its model's source and its splittings.

        There are two, since a model may pick other candidates at each swept point. Each has its spelling.
        """
        settings, point = layout.settings, dict(series.point)
        inner = inner_at(method_of(settings.inner, settings) if settings.inner else None, point)
        if inner:
            del point[INNER_GAMMA]
        point = {k: layout.named.get(k, {}).get(v, v) if isinstance(v, str) else v for k, v in point.items()}
        if not isinstance(point.get("candidates", []), list):
            point["candidates"] = [point["candidates"]]
        defaults = {key: identity.defaults.get(key, value) for key, value in self.identity.defaults.items()}
        defaults = {key: _UNSET if '{"repr"' in exact(value) else value for key, value in defaults.items()}
        design, keys = (series.n, settings.shuffle, inner and (inner.gamma, inner.at(series.n))), {}
        for known in (defaults, defaults | dict.fromkeys(["candidates", "loss"], _UNSET)):
            values = identity.by_content(known | identity.given | point, self.identity)
            keys[design, canonical(values)] = exact(
                values if layout.source_hash else values.get("candidates")
            )
        return keys

    def _matches(self, past: Past, then: Identity) -> Iterator[tuple[Position, Pair]]:
        old, records = past.layout, tuple(self.layout.facts.records)
        splittings: dict[tuple[int, str], set[Splitting]] = {}
        for series in series_of(past.name, old) if set(old.facts.records) >= set(records) else ():
            keys = self._keys(old, then, series) if past.ledger.marks(series) else {}
            found = {at: own == keys[key] for key in keys for at, own in self.index.get(key, {}).items()}
            if found and (place := (series.n, series.cover)) not in splittings:
                splittings[place] = set(_splittings(old, series))
            for position, is_spelt_alike in found.items():
                case = self.request.series[position].case
                shared = tuple(each for each in case.batch.splittings if each in splittings[place])
                pair = Pair(
                    series, replace(case, batch=replace(case.batch, splittings=shared, records=records))
                )
                suits = shared and self._suits(old, series, self.series[position])
                # A model may tell 1 from 1.0.
                if suits and (is_spelt_alike or self._recheck(past, [pair], True).replications):
                    yield position, pair

    def _recheck(self, past: Past, pairs: list[Pair], is_edit: bool) -> Evidence:
        iterative = any(each.iterative for each in self.found.values())
        return recheck(self.trial, past.ledger, pairs, iterative, is_edit)

    def _suits(self, old: Layout, series: Series, target: Series) -> bool:
        """Sums serve only for sums, and they were taken around the best risk."""
        digest = self.layout.facts.data_digests.get(point_key(target.position))
        if old.facts.data_digests.get(point_key(series.position), digest) != digest:
            return False
        if set(target.variables) - set(series.variables) - {"lower", "upper"}:
            return False
        is_summed_alike = not target.shard and series.truth.best_risk == target.truth.best_risk
        return series.candidates == target.candidates and bool(series.shard or is_summed_alike)

    def _other_engine(self, old: Layout) -> str:
        """The engines agree only to rounding. Built-in candidates have just one."""
        ours, theirs = (
            COMPILED if each.settings.engine == COMPILED else SCIKIT_LEARN for each in (self.layout, old)
        )
        labels = [label for each in (self.layout, old) for label, e in each.engines.items() if e == COMPILED]
        if ours != theirs and re.search(r"[A-Za-z]\(", " ".join(labels)):
            return f'Its engine is another. To take its values, set engine = "{theirs}".'
        return ""

    def _lender(self, past: Past, position: Position, pair: Pair) -> Lender:
        keys = frozenset(each.key for each in pair.case.batch.splittings)
        return Lender(past.ledger, pair.series, keys)


def _splittings(layout: Layout, series: Series) -> Iterator[Splitting]:
    """In full, since a key leaves out what the cells of one experiment have in common."""
    for cell in series.cells:
        with contextlib.suppress(NoSuchSplit):
            splitting = method_of(layout.schemes[cell.scheme], layout.settings).at(cell.gamma, series.n)
            if splitting.key == cell.splitting.key:
                yield splitting
