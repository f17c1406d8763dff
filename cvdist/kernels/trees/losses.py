"""The derivatives of boosting's losses, and NumPy's way of adding, both to the last bit."""

import math

from cvdist.kernels.lanes import Pointer, inner
from cvdist.kernels.learners.vectors import after, inlined

_NEGLIGIBLE = -37  # the log odds below which 1 + exp(score) rounds to 1
_LONGEST_RUN = 128  # that NumPy adds without halving it


@inner
def fill_gradients(
    classes: int, size: int, targets: Pointer, scores: Pointer, gradients: Pointer, curvatures: Pointer
) -> None:
    """Fill two derivatives, by (output, row), of half the squared error or of the log loss."""
    for row in range(size):
        target = targets[row]
        if classes == 0:
            gradients[row] = scores[row] - target
            curvatures[row] = 1.0
        elif classes == 2 and scores[row] > _NEGLIGIBLE:
            odds_against = math.exp(-scores[row])
            gradients[row] = ((1 - target) - target * odds_against) / (1 + odds_against)
            curvatures[row] = odds_against / ((1 + odds_against) * (1 + odds_against))
        elif classes == 2:
            curvatures[row] = math.exp(scores[row])
            gradients[row] = curvatures[row] - target
        else:
            greatest = scores[row]
            for k in range(1, classes):
                greatest = max(greatest, scores[k * size + row])
            total = 0.0
            for k in range(classes):
                gradients[k * size + row] = math.exp(scores[k * size + row] - greatest)
                total += gradients[k * size + row]
            for k in range(classes):
                probability = gradients[k * size + row] / total
                gradients[k * size + row] = probability - (target == k)
                curvatures[k * size + row] = probability * (1.0 - probability)


@inner
def pairwise_sum(terms: Pointer, count: int) -> float:
    """Return `np.sum(terms[:count])`."""
    if count > _LONGEST_RUN:
        half = count // 16 * 8
        return pairwise_sum(terms, half) + pairwise_sum(after(terms, half), count - half)
    whole = count // 8 * 8
    total = _four_ways(terms, 0, whole) + _four_ways(terms, 4, whole)
    for i in range(whole, count):
        total += terms[i]
    return total


@inlined
def _four_ways(terms: Pointer, start: int, end: int) -> float:
    """Add up four of the eight running sums, which take the terms in turn."""
    first = second = third = fourth = 0.0
    for i in range(start, end, 8):
        first += terms[i]
        second += terms[i + 1]
        third += terms[i + 2]
        fourth += terms[i + 3]
    return (first + second) + (third + fourth)
