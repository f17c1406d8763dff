"""Running sums over splits, so that memory does not grow with their number."""

import numpy as np

from cvdist.kernels.splits import add_at


class Total:
    """Sums by (candidate, data set, slot). They are taken strictly in order, so chunks do not change them."""

    def __init__(self, slots: int = 1) -> None:
        self.slots = slots
        self.sums = np.empty(0)
        self.counts = np.empty(0)  # (1, data set, slot)

    def add(self, values: np.ndarray, slots: np.ndarray | None = None) -> None:
        """Add values (candidate, data set, …) to their `slots` (data set, …). A slot of −1 takes nothing."""
        candidates, sets = values.shape[:2]
        if not self.sums.size:
            self.sums = np.zeros((candidates, sets, self.slots))
            self.counts = np.zeros((1, sets, self.slots))
        flat = np.require(values.reshape(candidates, sets, -1), np.float64, ["C", "W"])
        if slots is None:
            add_at(self.sums, np.zeros(flat.shape[1:], np.int64), flat)
            self.counts += flat.shape[2]
            return
        slots = np.require(np.broadcast_to(slots, values.shape[1:]).reshape(sets, -1), np.int64, ["C", "W"])
        add_at(self.sums, slots, flat)
        add_at(self.counts, slots, np.ones((1, *slots.shape)))

    @property
    def means(self) -> np.ndarray:
        """The mean in each slot."""
        return self.sums / self.counts

    @property
    def mean(self) -> np.ndarray:
        """The mean by (candidate, data set), where there is one slot."""
        return self.means[..., 0]
