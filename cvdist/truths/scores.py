"""The joint law of a linear classifier's score and the class, on normal inputs.

The class is 1 where a normal *signal* plus noise is positive. The noise is a mixture of normals about 0: one
for a probit model, and eight that together are the logistic law. Each formula is that for one normal, mixed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, owens_t

from cvdist.kernels.logistic_normal import mean_logistic
from cvdist.metrics.probabilities import TINY

CLIPPED = -np.log(TINY)  # no metric tells larger log odds apart
NO_SPREAD = 1e-150  # stands for 0, and can be divided by

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
# An integrand bends on three scales: the density's, the score's, and that of the class's probability.
DENSITY_KNOTS = np.array([-8.5, -4.5, -2, 0, 2, 4.5, 8.5])
SCORE_KNOTS = np.array([-CLIPPED, -15, -6, -2, 0, 2, 6, 15, CLIPPED])
_CLASS_KNOTS = np.array([-7, -3, 0, 3, 7])
_AT_ONCE = 512
_SMALL_SIGNAL = 5  # a standard deviation


class Noise(NamedTuple):
    shares: np.ndarray
    deviations: np.ndarray
    quantile: Callable[[np.ndarray], np.ndarray]  # of the probability with these log odds
    is_logistic: bool = False

    @classmethod
    def normal(cls, sigma: float) -> "Noise":
        return cls(
            np.ones(1), np.array([sigma]), lambda odds: -np.sign(odds) * sigma * ndtri(expit(-np.abs(odds)))
        )

    @classmethod
    def logistic(cls) -> "Noise":
        """Return logistic noise as Monahan and Stefanski's (1992) mixture of normals, true within 3·10⁻⁹."""
        shares = [0.003246343272134, 0.051517477033972, 0.195077912673858, 0.315569823632818]
        shares += [0.274149576158423, 0.131076880695470, 0.027912418727972, 0.001449567805354]
        precisions = [1.365340806296348, 1.059523971016916, 0.830791313765644, 0.650732166639391]
        precisions += [0.508135425366489, 0.396313345166341, 0.308904252267995, 0.238212616409306]
        return cls(np.array(shares), 1 / np.array(precisions), np.asarray, is_logistic=True)

    def mixed(self, of_deviation: Callable[[float], np.ndarray]) -> np.ndarray:
        pairs = zip(self.shares.tolist(), self.deviations.tolist(), strict=True)
        return np.asarray(sum(share * of_deviation(deviation) for share, deviation in pairs))


class Nodes(NamedTuple):
    """A quadrature rule for each of some fits, by (fit, node)."""

    fits: np.ndarray  # their positions
    law: "ScoreLaw"  # theirs, with a last axis of length 1
    z: np.ndarray  # the standardized score
    weights: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return np.clip(self.law.mean + self.law.spread * self.z, -CLIPPED, CLIPPED)


@dataclass(frozen=True)
class ScoreLaw:
    """Each fit's score is mean + spread·z. The signal is level + loading·z + a normal of its own."""

    mean: np.ndarray
    spread: np.ndarray
    loading: np.ndarray
    level: float
    signal_variance: float
    noise: Noise

    @property
    def prevalence(self) -> float:
        return float(self.noise.mixed(lambda deviation: ndtr(self.level / self._scale(deviation))))

    def event_probability(self, z: np.ndarray) -> np.ndarray:
        """Return P(class 1 | z), by (fit, node)."""
        signal = self.level + self.loading * z
        if self.noise.is_logistic and self.signal_variance < _SMALL_SIGNAL**2:  # the same, and quicker
            return mean_logistic(signal, np.sqrt(np.nan_to_num(self._untold[:, 0])))
        return self.noise.mixed(lambda deviation: ndtr(signal / np.sqrt(self._untold + deviation**2)))

    def events_above(self, z: np.ndarray) -> np.ndarray:
        """Return the share of all rows that are of class 1 and have a standardized score above z."""

        def of_deviation(deviation: float) -> np.ndarray:
            return both_below(-z, self.level / self._scale(deviation), self._correlation(deviation))

        return self.noise.mixed(of_deviation)

    def sides(self, probability: float) -> np.ndarray:
        """Return the rows' shares by (class, fit, side). Side 1 is predicted above that probability."""
        excess = self.mean - logit(probability)
        z = -np.clip(excess / self.spread, -40, 40)
        above = ndtr(-z)
        below = ndtr(z)
        events = np.clip(
            self.events_above(z), np.maximum(self.prevalence - below, 0), np.minimum(self.prevalence, above)
        )
        missed = np.clip(self.prevalence - events, 0, below)
        return np.array(
            [np.column_stack((below - missed, above - events)), np.column_stack((missed, events))]
        )

    def auc(self) -> np.ndarray:
        """Return the AUC, ½ + Cov(Φ(z), class)/(π(1 − π)). That covariance is Owen's T function."""

        def covariance(deviation: float) -> np.ndarray:
            r = self._correlation(deviation)
            return owens_t(self.level / self._scale(deviation), r / np.sqrt(2 - r * r))

        return 0.5 + self.noise.mixed(covariance) / (self.prevalence * (1 - self.prevalence))

    def probability_error(self, z: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return E(|p − q| | z) for the predicted probability p and the true q."""
        signal = self.level + self.loading * z
        untold = np.sqrt(self._untold) + NO_SPREAD
        matching = np.clip((self.noise.quantile(scores) - signal) / untold, -40, 40)  # where q = p

        def events_below(deviation: float) -> np.ndarray:
            scale = np.sqrt(self._untold + deviation**2)
            return both_below(matching, signal / scale, np.maximum(-untold / scale, TINY - 1))

        p = expit(scores)
        shortfall = p * ndtr(matching) - self.noise.mixed(events_below)  # E(p − q) where that is positive
        return self.event_probability(z) - p + 2 * shortfall

    def logistic_probability_error(self) -> np.ndarray:
        """Return E|p − q| under logistic noise, where p > q just if the score is above the signal.

        With D for their difference, it is E(p sign D) − E(q sign D). Each is a mixture of normal orthants.
        """
        excess = self.spread - self.loading
        gap_spread = np.sqrt(excess**2 + self._untold) + NO_SPREAD
        gap = np.clip((self.mean - self.level) / gap_spread, -40, 40)

        def signed(
            mean: np.ndarray | float, variance: np.ndarray | float, covariance: np.ndarray
        ) -> np.ndarray:
            def of_deviation(deviation: float) -> np.ndarray:
                scale = np.sqrt(variance + deviation**2)
                level = np.clip(mean / scale, -40, 40)
                correlation = np.clip(covariance / gap_spread / scale, TINY - 1, 1 - TINY)
                return 2 * both_below(gap, level, correlation) - ndtr(level)

            return self.noise.mixed(of_deviation)

        of_score = signed(self.mean, self.spread**2, self.spread * excess)
        of_signal = signed(self.level, self.signal_variance, self.loading * excess - self._untold)
        return np.maximum(of_score - of_signal, 0)

    def rules(self) -> Iterator[Nodes]:
        """Yield Gauss–Legendre rules for fits with as many panels. A fit's rule depends on no other."""
        for first in range(0, len(self.mean), _AT_ONCE):
            fits = np.arange(first, min(first + _AT_ONCE, len(self.mean)))
            edges = self._of(fits)._edges()
            widths = np.diff(edges)
            is_panel = widths > 0
            counts = is_panel.sum(axis=1)
            for count in np.unique(counts[counts > 0]):
                alike = counts == count
                chosen = is_panel & alike[:, None]
                z, weights = _on_panels(edges[:, :-1][chosen], widths[chosen])
                shape = (-1, count * len(_NODES))
                yield Nodes(fits[alike], self._of(fits[alike]), z.reshape(shape), weights.reshape(shape))

    def _edges(self) -> np.ndarray:
        blur = np.sqrt(self._untold + self.noise.mixed(np.square))
        knots = [
            DENSITY_KNOTS + 0 * self.mean,
            (SCORE_KNOTS - self.mean) / self.spread,
            (_CLASS_KNOTS * blur - self.level) / np.where(self.loading, self.loading, 1e-100),
        ]
        return np.sort(np.clip(np.hstack(knots), DENSITY_KNOTS[0], DENSITY_KNOTS[-1]))

    def _of(self, fits: np.ndarray) -> "ScoreLaw":
        own = (each[fits, None] for each in (self.mean, self.spread, self.loading))
        return ScoreLaw(*own, self.level, self.signal_variance, self.noise)  # type: ignore[call-arg, arg-type]

    @property
    def _untold(self) -> np.ndarray:
        """The signal's variance where z is known."""
        return np.maximum(self.signal_variance - self.loading**2, 0)

    def _scale(self, deviation: float) -> float:
        return float(np.sqrt(self.signal_variance + deviation**2))

    def _correlation(self, deviation: float) -> np.ndarray:
        return np.clip(self.loading / self._scale(deviation), TINY - 1, 1 - TINY)


def _on_panels(starts: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rule's nodes on one panel after another, and their weights under the normal density."""
    repeated = widths.repeat(len(_NODES))
    z = starts.repeat(len(_NODES)) + repeated * np.tile((1 + _NODES) / 2, len(widths))
    return z, repeated * np.tile(_NODE_WEIGHTS / np.sqrt(8 * np.pi), len(widths)) * np.exp(-0.5 * z * z)


def both_below(h: np.ndarray, k: np.ndarray | float, r: np.ndarray) -> np.ndarray:
    """Return P(Z₁ < h, Z₂ < k) for standard normals of correlation r, by Owen's T function."""
    h = np.where(h == 0, 1e-100, h)
    k = np.where(k == 0, 1e-100, k)
    rest = np.sqrt(1 - r * r)
    wedges = owens_t(h, (k - r * h) / (h * rest)) + owens_t(k, (h - r * k) / (k * rest))
    return (ndtr(h) + ndtr(k) - ((h < 0) != (k < 0))) / 2 - wedges
