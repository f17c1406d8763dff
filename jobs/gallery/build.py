"""Run the gallery's studies, and rewrite the figures and tables of docs/gallery.md. A second run resumes.

python -m jobs.gallery.build [FOLDER FOR THE STORES [NAME…]]
"""

import importlib.util
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

import cvdist
from jobs.gallery import prediction, published, questions

HERE = Path(__file__).parent
STUDIES = {
    "screening": published.screening,
    "tuning": published.tuning,
    "small-samples": published.small_samples,
    "autoregression": published.autoregression,
    "intervals": published.intervals,
    "samplesizedev": prediction.samplesizedev,
    "pmsims": prediction.pmsims,
    "van-calster": prediction.van_calster,
    "carriero": prediction.carriero,
    "stratifying": questions.stratifying,
    "auc": questions.auc,
    "tests": questions.tests,
    "one-standard-error": questions.one_standard_error,
}


def publish(name: str, store: Path, docs: Path) -> None:
    """The figure and table go between the page's two comments that name the study."""
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    table = STUDIES[name](store, figure)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(docs / f"images/gallery-{name}.png", dpi=110)
    page = (docs / "gallery.md").read_text("utf-8")
    before, start, _, end, after = re.split(f"(<!-- /?{name} -->)", page)
    image = f"![The results of the study {name}](images/gallery-{name}.png)"
    (docs / "gallery.md").write_text(
        f"{before}{start}\n\n{image}\n\n{table.strip()}\n\n{end}{after}", "utf-8"
    )


def main(stores: str = "gallery-output", *names: str) -> None:
    for name in names or STUDIES:
        if name == "carriero" and not importlib.util.find_spec("imblearn"):
            print("carriero is left as it is, since it needs imbalanced-learn.")
            continue
        cvdist.run(HERE / name / "study.toml", store := Path(stores, f"{name}.zarr"))
        publish(name, store, HERE.parent.parent / "docs")


if __name__ == "__main__":
    main(*sys.argv[1:])
