import cvdist
from cvdist.cli.printing import Output


def report(store: str, /, *, output: Output) -> None:
    """Write one HTML file that works offline: plots, tables of optima, the study, and its methods in words.

    Parameters
    ----------
    store
        The store.
    output
        The file to write, such as report.html.
    """
    print(cvdist.report(store, output))
