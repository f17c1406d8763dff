"""How many tables does `cvdist advise` simulate in its default time, for a user's logistic regression?

    python -m tests.benchmarks.advice_speed

The table has 500 rows and 20 inputs, and there are two workers. A first, short run compiles the kernels.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support import command

ESTIMATOR, TARGET = "make_pipeline(StandardScaler(), LogisticRegression())", 2000


def main():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 20))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=rng.random(500) < expit(X[:, :4].sum(axis=1)))
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "table.csv"), index=False)
        arguments = ["advise", path, "--target", "y", "--estimator", ESTIMATOR, "--workers", 2]
        command(*arguments, "--replications", 4, check=True)
        start = time.monotonic()
        text = command(*arguments, check=True).stdout
    count = int(re.search(r"Simulated ([\d,]+) tables", text)[1].replace(",", ""))
    print(f"{count:,} replications in {time.monotonic() - start:.0f} s")
    sys.exit(0 if count >= TARGET else f"that is below the target of {TARGET:,}")


if __name__ == "__main__":
    main()
