import collections
import dataclasses
import textwrap
from json import dumps
from typing import Any

import cvdist
from cvdist.cli.printing import print_table
from cvdist.errors import printable


def status(store: str, /, *, json: bool = False) -> int:
    """Show a store's progress, failures, warnings and batch jobs.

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
        _print_warnings(result.warnings)
        _print_until(result.until)
        _print_jobs(result.queue, result.failed_jobs)
        if result.writer:
            print(f"Being written by {result.writer}.")
        else:
            print(
                "Complete." if result.complete else "Unfinished: run or submit the same study again to go on."
            )
    return 0 if result.complete else 1


def _print_failures(failures: list[dict[str, Any]]) -> None:
    """Print one example of each traceback."""
    for traceback, failure in {each["traceback"]: each for each in reversed(failures)}.items():
        place = {key: failure[key] for key in ("experiment", "scheme", "n", "gamma")} | failure["at"]
        coordinates = ", ".join(f"{key} = {value}" for key, value in place.items())
        print(f"\nFailed at {printable(coordinates)}, replication = {failure['replication']}:")
        print(textwrap.indent(printable(traceback, lines=True), "  "))


def _print_warnings(warnings: dict[str, int]) -> None:
    if warnings:
        print("\nWarnings from the models:")
    for text, count in warnings.items():
        print(f"{count:>10,}  {printable(text)}")


def _print_until(series: list[dict[str, Any]]) -> None:
    rows = []
    for each in series:
        place = ", ".join(
            [each["experiment"], *(f"{k} = {v}" for k, v in ({"n": each["n"]} | each["at"]).items())]
        )
        needed = f"about {each['needed']:,}" if each["needed"] and each["state"] != "met" else ""
        rows.append([place, each["state"], f"{each['replications']:,}", needed, f"{each['cap']:,}"])
    if rows:
        print()
        print_table(["series under until", "state", "replications", "needs", "cap"], rows)
    for row, each in zip(rows, series, strict=True):
        if each["reason"] and each["state"] != "met":
            print(printable(f"{row[0]}: {each['reason']}"))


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
