"""A model's optional members, looked up once. `models.protocol.Model` says what each is."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from cvdist.losses import Metric
from cvdist.models.fits import Fitter
from cvdist.models.protocol import RISK_ROWS, Batch
from cvdist.schemes.splitting import PAPER_KINDS, Splitting

Path = Literal["score_batch", "compiled_fitter", "plain"]


@dataclass(frozen=True)
class Members:
    model: Any
    risk: Callable[..., Any] | None
    risk_rows: int
    risk_variance: Callable[..., float] | None
    best_risk: Callable[[Any], float] | None
    true_candidate: Any
    estimated: tuple[str, ...]
    record: Callable[[Any], Any] | None
    fixed_data: bool
    iterative: bool
    metric: Metric | None
    classifies: bool | None
    score_batch: Callable[[Batch], Any] | None
    batch_kinds: frozenset[str]  # of the splittings that score_batch can do
    compiled_fitter: Callable[[Batch], Fitter] | None
    values_a_replication: Callable[[int], int]
    engines: list[str]
    engine_doubt: Callable[[Batch], str] | None
    check_n: Callable[[int], None] | None
    notes: list[str]
    data_digest: str | None

    @classmethod
    def of(cls, model: Any) -> "Members":
        def member(name: str, kind: Any, default: Any = None) -> Any:
            """A user's class may have any of the later names for a purpose of its own."""
            return found if isinstance(found := getattr(model, name, None), kind) else default

        risk, record = member("risk", Callable), member("record", Callable)
        true: Any = getattr(model, "true_candidate", None)
        return cls(
            model=model,
            risk=risk,
            risk_rows=getattr(model, "risk_rows", RISK_ROWS),
            risk_variance=member("risk_variance", Callable),
            best_risk=member("best_risk", Callable),
            true_candidate=true() if getattr(true, "__self__", None) is model else true,
            estimated=tuple(sorted({*getattr(model, "estimated", ()), *([] if risk else ["risk"])})),
            record=record if record and _takes_one(record) else None,
            fixed_data=member("fixed_data", bool, False),
            iterative=bool(getattr(model, "iterative", False)),
            metric=member("metric", Metric),
            classifies=member("classifies", bool),
            score_batch=member("score_batch", Callable),
            batch_kinds=member("batch_kinds", frozenset, PAPER_KINDS),
            compiled_fitter=member("compiled_fitter", Callable),
            values_a_replication=member("values_a_replication", Callable, lambda n: n),
            engines=[*map(str, member("engines", list, []))],
            engine_doubt=member("engine_doubt", Callable),
            check_n=member("check_n", Callable),
            notes=[str(note) for note in getattr(model, "notes", ())],
            data_digest=member("data_digest", str),
        )

    def path(self, splitting: Splitting, nested: bool) -> Path:
        """Which way a splitting is scored. score_batch gives only means, and selects only at the end."""
        if self.score_batch and splitting.kind in self.batch_kinds and not (splitting.interval or nested):
            return "score_batch"
        return "compiled_fitter" if self.compiled_fitter else "plain"


def _takes_one(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True
