"""Summaries of made-up outcomes, summed as a run sums them."""

from fractions import Fraction

import numpy as np

from cvdist.schemes.registry import SCHEMES
from cvdist.statistics.about import About
from cvdist.statistics.definitions import term_values, terms_of
from cvdist.statistics.part import Part
from cvdist.statistics.replications import InMemory
from cvdist.statistics.summary import Summary
from cvdist.statistics.sums import add_outcomes, empty_sums
from cvdist.study.cells import Cell


def part_of(outputs, scheme="holdout", n=1000, records=(), keep=True, has_estimate=True, **facts):
    """A curve with a cell for each row of the outputs. A replication fails where its estimate is NaN."""
    shape = np.atleast_2d(outputs["estimate"]).shape
    outputs = {name: np.broadcast_to(values, shape).astype(float) for name, values in outputs.items()}
    outputs.setdefault("risk", outputs["estimate"])
    outputs.setdefault("risk_refit", outputs["risk"])
    failed = np.isnan(outputs["estimate" if has_estimate else "risk_refit"])
    outputs["selected"] = -failed.astype(np.int16)
    outputs = {name: np.ascontiguousarray(values) for name, values in outputs.items()}
    terms = terms_of(outputs, records)
    sums = empty_sums(shape[0], 1, len(terms))
    add_outcomes(sums, outputs, [term_values(name, outputs, 1.0) for name in terms], 0, 1.0)
    gammas = [Fraction(row + 1, n) for row in range(shape[0])]
    cells = [Cell(scheme, gamma, SCHEMES[scheme](gamma, n, 100, 0)) for gamma in gammas]
    return Part(
        "e", {}, cells, sums, 1.0, 0, terms, replications=InMemory(outputs, 300) if keep else None, **facts
    )


def summary_of(outputs, records=(), **options):
    about = About("model", {}, [], ["only"], 100, "replications", [], [], records=list(records))
    return Summary({"e": about}, [part_of(outputs, records=records, **options)])
