"""Disturb runs at random moments, and check that nothing is lost or changed, and that none hangs.

    python -m tests.benchmarks.faults [TRIALS [SEED [FIRST]]]

Every tenth run is a new `cvdist run` process. The others fork from one that has done its imports, and so do
their workers. Every seventh shares the machine with two busy processes for each core.

The full disk is a small tmpfs, so those trials need Linux and root. Elsewhere they are reported as skipped.
"""

import collections
import faulthandler
import logging
import random
import sys
import tempfile
import time
import traceback

from tests.benchmarks.faults.trials import CASES, PATIENCE_SECONDS, NoSmallDisk, Trials
from tests.support import loopback_client


def attempt(trials, case, number, seed):
    is_cold, is_loaded = number % 10 == 9, number % 7 == 6
    faulthandler.dump_traceback_later(3 * PATIENCE_SECONDS, exit=True)  # the run that finishes may hang too
    started = time.monotonic()
    try:
        outcome = trials.trial(*case, random.Random(f"{seed} {number}"), is_cold, is_loaded)
    except NoSmallDisk as reason:
        outcome = f"skipped: {reason}"
    except Exception:
        traceback.print_exc()
        outcome = "FAILED"
    notes = [*["new process"] * is_cold, *["loaded"] * is_loaded, f"{time.monotonic() - started:.0f} s"]
    print(number, *case, outcome, *notes, sep=", ", file=sys.stderr, flush=True)
    return outcome


def main(count=200, seed=0, first=0):
    logging.getLogger("cvdist").setLevel(logging.ERROR)
    tally = collections.Counter()
    with tempfile.TemporaryDirectory() as folder, loopback_client(1) as client:
        trials = Trials(folder, client)
        for number in range(first, first + count):
            cases = random.Random(f"{seed} round {number // len(CASES)}").sample(CASES, len(CASES))
            case = cases[number % len(CASES)]
            tally[case[2], attempt(trials, case, number, seed)] += 1
    for (fault, outcome), times in sorted(tally.items()):
        print(f"{times:4}  {fault}, {outcome}")
    if failed := sum(times for (_, outcome), times in tally.items() if outcome == "FAILED"):
        sys.exit(f"{failed} of {count} trials failed.")
    print("Every trial that ran ended in a bit-identical store.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
