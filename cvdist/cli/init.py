import os
import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cvdist.atomic import write_file
from cvdist.errors import InputError, printable, unknown
from cvdist.paths import SCHEMA, jobs, nearest_existing, resolved


def init(
    folder: Path = Path(),
    /,
    *,
    model: bool = False,
    gallery: Annotated[str | None, Parameter(name="--from")] = None,
) -> None:
    """Write a commented study.toml that runs as it is, and its schema for editors. Replaces no file.

    Parameters
    ----------
    folder
        Where to write. It is made if need be.
    model
        Also write model.py, a model of your own for the study to use.
    gallery
        Copy this study of the gallery instead: screening, tuning, small-samples, autoregression, intervals,
        samplesizedev, pmsims, van-calster, carriero, stratifying, auc, tests or one-standard-error.
    """
    if model and gallery:
        raise InputError("--model cannot go with --from: a study of the gallery brings its own model.")
    template = jobs() / "templates" / ("model" if model else "plain")
    source = _of_gallery(gallery) if gallery else template
    files = [*source.glob("*.toml"), *source.glob("*.py")]
    target = resolved(folder)
    existing = nearest_existing(target)
    if not existing.is_dir() or target.suffix == ".toml":
        wrong = folder if existing.is_dir() else existing
        raise InputError(f"{wrong} names a file. Name the folder to write study.toml in.")
    for file in files:
        if os.path.lexists(target / file.name):
            raise InputError(f"{folder / file.name} exists. Name another folder, as in `cvdist init new`.")
    if not os.path.lexists(target / SCHEMA.name):
        files.append(SCHEMA)
    for file in files:
        write_file(target / file.name, file.read_bytes())
        print(printable(folder / file.name))
    study = shlex.quote(str(folder / "study.toml"))
    store = shlex.quote(str(folder / "results.zarr"))
    print(printable(f"\nNext: cvdist run {study} -o {store}", lines=True))


def _of_gallery(name: str) -> Path:
    studies = {study.parent.name: study.parent for study in sorted(jobs().glob("gallery/*/study.toml"))}
    if name.strip().lower() not in studies:
        raise InputError(unknown("study of the gallery", name, studies))
    return studies[name.strip().lower()]
