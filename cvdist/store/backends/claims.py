"""What a backend knows of a lease. Whether its holder lives is for `store.lease` to judge."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cvdist.errors import RunError

_RECENT_SECONDS = 10

# What a lease says of its holder, as JSON. It is read from the store, so any key may be missing or odd.
Owner = dict[str, Any]


@dataclass(frozen=True)
class LeaseClaim:
    token: str
    owner: Owner = field(default_factory=dict)  # empty where it cannot be read
    stamp: float = 0.0  # the time of the last heartbeat, by the store's clock
    silence: float = 0.0  # the seconds since then
    is_copy: bool | None = False  # whether it was made for another store; None where that cannot be told
    is_resting: bool = False  # whether no heartbeat has come since `Writer.rest`


def silence_since(stamp: float, store_clock: Callable[[], float]) -> float:
    """Count the seconds since a heartbeat. The store's clock takes a write to read, so it comes last."""
    silence = time.time() - stamp
    return silence if abs(silence) < _RECENT_SECONDS else store_clock() - stamp


def amended(owner: Owner, changes: Owner) -> Owner:
    """Apply changes to an owner's keys. None removes a key."""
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
