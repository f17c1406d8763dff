from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cvdist

Columns = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def advise(
    data: Path,
    /,
    *,
    target: str,
    estimator: list[str] | None = None,
    task: str | None = None,
    loss: str | None = None,
    groups: str | None = None,
    rows: str | None = None,
    plot: Path | None = None,
    inputs: Columns = None,
    ignore: Columns = None,
    categorical: Columns = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    missing_values: Columns = None,
    seconds: float = 20,
    replications: int | None = None,
    workers: int | None = None,
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
) -> None:
    """Recommend how to split your own table, by simulating tables like it.

    Parameters
    ----------
    data
        A text, Excel or Parquet file.
    target
        The column to predict.
    estimator
        A scikit-learn estimator, such as "Ridge(alpha=3)". Repeat it for each candidate. By default, a fast
        linear learner.
    task
        regression or classification. By default, judged from the estimators or the target.
    loss
        squared or absolute; for classes, zero_one, log, brier, 1-auc or 1-balanced_accuracy; or your own,
        as file.py:function.
    groups
        The column that names each row's group, such as its patient, where the model will meet new groups.
    rows
        Other numbers of rows at which to give the error, such as 200,500,2000.
    plot
        Draw the error by the number of rows in this PNG, SVG or PDF file.
    inputs
        The columns to use. By default, all that look like inputs.
    ignore
        Columns to leave out.
    categorical
        Columns to read as categories.
    encoding
        The file's encoding, if it is not UTF-8: cp1252, utf-16, …
    decimal
        The decimal mark, where the file leaves it open: . or ,
    sheet
        The workbook's sheet. By default, the first.
    missing_values
        What stands for a missing cell, in place of NA and the like.
    seconds
        The time to spend in all.
    replications
        Simulate this many tables, however long it takes. The result is then repeatable.
    workers
        How many local worker processes to start. By default, one for each core.
    output
        Keep the store here, for `cvdist explore`.
    """
    advice = cvdist.advise(
        data,
        target,
        estimators=estimator or (),
        task=task,
        loss=loss,
        groups=groups,
        rows=rows or (),
        plot=plot,
        inputs=inputs,
        ignore=ignore,
        categorical=categorical,
        encoding=encoding,
        decimal=decimal,
        sheet=sheet,
        missing_values=missing_values,
        seconds=seconds,
        replications=replications,
        workers=workers,
        store=output,
    )
    print(advice)
