"""Bundles computed one at a time in the calling thread, with no worker to start."""

from concurrent.futures import Future

from cvdist.runner.bundle import Bundle
from cvdist.runner.writing import run_bundle
from cvdist.store.backends import Writer


class InProcess:
    """The executor of most tests. A model that crashes or hangs takes the caller with it."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer

    def capacity(self) -> int:
        return 1

    def submit(self, bundle: Bundle) -> Future[bool]:
        outcome = Future[bool]()
        try:
            outcome.set_result(run_bundle(bundle, self.writer))
        except (Exception, SystemExit) as error:
            outcome.set_exception(error)
        return outcome

    def computing(self) -> set[Future[bool]]:
        return set()

    def close(self) -> None:
        """Do nothing, since no bundle is ever left in flight."""
