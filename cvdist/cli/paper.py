import shutil
import sys
import textwrap
from collections import Counter
from pathlib import Path

import cvdist
from cvdist.cli.printing import Output

_VERDICT_WIDTH = 15


def paper(
    *, output: Output = "paper-output", replications: int | None = None, workers: int | None = None
) -> None:
    """Reproduce Larsen and Goutte (1999): its figures, and a verdict on each of its claims.

    Parameters
    ----------
    output
        The folder for the store, the figures, claims.csv and report.html.
    replications
        Use this count in every experiment. Below 1,000, no claim is decided.
    workers
        How many local worker processes to start. By default, one for each core.
    """
    table = cvdist.reproduce(output, workers=workers, replications=replications)
    for claim, evidence, verdict in table.itertuples(index=False):
        print(_beside(verdict, claim))
        print(_beside("", evidence), end="\n\n")
    print(", ".join(f"{verdict}: {count}" for verdict, count in Counter(table["verdict"]).items()))
    print(f"The figures are in {output}. Open {Path(output, 'report.html')} for the report.", file=sys.stderr)


def _beside(verdict: str, text: str) -> str:
    width = max(min(shutil.get_terminal_size().columns, 120), 60)
    first = verdict.ljust(_VERDICT_WIDTH)
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * _VERDICT_WIDTH)
