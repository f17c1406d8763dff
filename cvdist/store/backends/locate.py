"""Choosing the backend for a store's path or address."""

import os

from cvdist.paths import resolved
from cvdist.store.backends.bucket import Bucket
from cvdist.store.backends.local import Folder
from cvdist.store.backends.protocol import Backend

StoreLike = str | os.PathLike[str]


def backend_at(store: StoreLike | Backend) -> Backend:
    if not isinstance(store, str | os.PathLike):
        return store
    text = os.fspath(store)
    # One slash is enough, since Path makes one of two.
    return Bucket.parse(text) if text.lower().startswith("s3:/") else Folder(resolved(text))
