import collections
import dataclasses
import textwrap
from json import dumps
from pathlib import Path
from typing import Any

import cvdist
from cvdist.cli.printing import print_table


def status(store: Path, /, *, json: bool = False) -> int:
    """Show a store's progress, failures and batch jobs.

    Parameters
    ----------
    store
        The store.
    json
        Print JSON instead of text.
    """
    result = cvdist.status(store)
    if json:
        print(dumps(dataclasses.asdict(result), indent=2))
    else:
        rows = [*result.experiments.items(), ("total", result)]
        print_table(
            ["experiment", "blocks done", "of", "failed"],
            [[name, f"{c.blocks_done:,}", f"{c.blocks_total:,}", f"{c.failed:,}"] for name, c in rows],
        )
        _print_failures(result.failures)
        _print_jobs(result.queue, result.failed_jobs)
        if result.writer:
            print(f"Being written by {result.writer}.")
        else:
            print(
                "Complete." if result.complete else "Unfinished: run or submit the same study again to go on."
            )
    return 0 if result.complete else 1


def _print_failures(failures: list[dict[str, Any]]) -> None:
    """One example of each traceback."""
    for traceback, failure in {each["traceback"]: each for each in reversed(failures)}.items():
        place = {key: failure[key] for key in ("experiment", "scheme", "n", "gamma")} | failure["at"]
        coordinates = ", ".join(f"{key} = {value}" for key, value in place.items())
        print(f"\nFailed at {coordinates}, replication = {failure['replication']}:")
        print(textwrap.indent(traceback, "  "))


def _print_jobs(queue: list[dict[str, str]], failed: list[dict[str, str]]) -> None:
    for job in failed:
        print(f"\nJob {job['job']} failed or was cancelled. {job['log']} ends:")
        print(textwrap.indent(job["tail"], "  "))
    groups = collections.defaultdict(list)
    for job in queue:
        reason = f" ({job['reason']})" if job["reason"] else ""
        groups[job["state"].lower() + reason].append(job["id"])
    if failed or queue:
        print()
    for state, ids in groups.items():
        print(f"In the queue: {len(ids):,} {state}: {', '.join(ids[:5])}{', …' if len(ids) > 5 else ''}")
