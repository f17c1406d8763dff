import contextlib
import sys

import cvdist


def explore(store: str, /, *, port: int | None = None) -> None:
    """Look at a store in the browser. It may still be running.

    The printed address holds a secret token, without which other users of the machine are refused.

    Parameters
    ----------
    store
        The store.
    port
        The port to serve on, for this machine only. The default is 5006, or any free one if that is in use.
    """
    with cvdist.explore(store, port=port) as explorer, contextlib.suppress(KeyboardInterrupt):
        print(explorer.url, flush=True)
        print("Open that address in a browser. Ctrl-C stops the explorer.", file=sys.stderr)
        explorer.wait()
