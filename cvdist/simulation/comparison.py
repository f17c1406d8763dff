"""What `compare = true` makes of two candidates' scores: those of one, the second less the first."""

from dataclasses import replace

from cvdist.schemes.differences import difference
from cvdist.simulation.scores import ScoreTable
from cvdist.truths.base import NOISE_OUTPUTS, VARIANCE


def compared(table: ScoreTable) -> ScoreTable:
    """Subtract the scores. Intervals and tests are of the difference already."""
    more = {name: values[:1] for name, values in table.more.items() if name not in NOISE_OUTPUTS}
    if VARIANCE in table.more:  # it holds signed draws of the noise: see `Replications.signed_noise`
        more[VARIANCE] = difference(table.more[VARIANCE]) ** 2
    return replace(
        table,
        estimate=difference(table.estimate),
        risk=difference(table.risk),
        risk_refit=difference(table.risk_refit),
        more=more,
    )
