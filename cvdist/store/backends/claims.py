"""What a backend knows of a lease. Whether its holder lives is for `store.lease` to judge."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cvdist.errors import RunError

_RECENT_SECONDS = 10


@dataclass(frozen=True)
class LeaseClaim:
    token: str
    owner: dict[str, Any] = field(default_factory=dict)  # empty where it cannot be read
    stamp: float = 0.0  # the time of the last heartbeat, by the store's clock
    silence: float = 0.0  # the seconds since then
    is_copy: bool | None = False  # whether it was made for another store; None where that cannot be told
    is_resting: bool = False  # whether no heartbeat has come since `Writer.rest`


def silence_since(stamp: float, store_clock: Callable[[], float]) -> float:
    """The store's clock may differ from ours. Reading it takes a write, so it is read only in doubt."""
    silence = time.time() - stamp
    return silence if abs(silence) < _RECENT_SECONDS else store_clock() - stamp


def amended(owner: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in (owner | changes).items() if value is not None}


def job_name(token: str) -> str:
    return f"cvdist-{token[:8]}"


def lost(place: object) -> RunError:
    return RunError(f"this run no longer holds {place}: another took over, or it is gone.")


def unwritable(place: object, cause: object) -> RunError:
    return RunError(
        f"cannot write to {place}: {cause}. Finished blocks are kept. "
        "Mend that, then run the same command again."
    )
