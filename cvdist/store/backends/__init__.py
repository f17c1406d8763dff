"""Where a store's bytes go: a file for each kind of place."""

from cvdist.store.backends.locate import StoreLike, backend_at
from cvdist.store.backends.protocol import Backend, Writer

__all__ = ["Backend", "StoreLike", "Writer", "backend_at"]
