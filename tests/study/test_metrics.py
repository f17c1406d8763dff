"""The keys `metrics` and `schemes = []`, from the study to the summary."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import cvdist
from cvdist.study.load import load_study
from tests.support import assert_same_store, study

pytestmark = pytest.mark.usefixtures("quick_trials")

CLASSES = {"model": "linear", "n": 40, "candidates": ["LogisticRegression()"], "replications": 40}
BENEFIT = {"metric": "net_benefit", "threshold": 0.1}


def cube_of(store):
    return cvdist.open(store)["e"].to_dataset().compute(scheduler="sync")


def test_entries_become_a_labelled_dimension():
    entries = ["auc", BENEFIT, BENEFIT | {"threshold": 0.2, "label": "strict"}, "auc"]
    entries.append({"metric": "sklearn.metrics:cohen_kappa_score", "ideal": "high"})
    experiment = load_study(study(**CLASSES, metrics=entries)).experiments["e"]
    assert experiment.swept == {
        "metric": ["auc", "net_benefit(threshold=0.1)", "strict", "cohen_kappa_score"]
    }
    assert experiment.named["metric"]["strict"] == {"metric": "net_benefit", "threshold": 0.2}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": []}, "the list is empty"),
        ({"metrics": [{"threshold": 0.1}]}, "names no metric"),
        ({"metrics": [3]}, "is not a metric"),
        ({"metrics": [{"metric": "auc", "ideal": "big"}]}, '"low", "high" or a number'),
        ({"metrics": ["auc", {"metric": "brier", "label": "auc"}]}, "two metrics have the label"),
        ({"metrics": "auc", "sweep": {"metric": ["a"]}}, "cannot be swept too"),
        ({"metrics": ["acu"]}, "Did you mean 'auc'"),
        ({"metrics": ["auc"], "until": {"statistic": "mse", "se": 0.1}}, "known only for the loss"),
        ({"schemes": [], "until": {"statistic": "bias", "se": 0.1}}, "only a true value"),
        ({"schemes": [], "candidates": ["LogisticRegression()", "LogisticRegression(C=2)"]}, "inner"),
        ({"inner": "final"}, "gives none"),
    ],
)
def test_what_means_nothing_is_refused(keys, message):
    with pytest.raises(cvdist.InputError, match=message):
        cvdist.plan(study(**CLASSES | keys))


def test_each_metric_has_its_direction_and_its_table(run, store, cli, tmp_path):
    def kappa(y, predicted):
        return cohen_kappa_score(y, predicted)

    metrics = ["brier", "auc", {"metric": kappa, "ideal": "high"}, BENEFIT | {"label": "benefit"}]
    run(study(**CLASSES | {"replications": 8}, schemes="holdout", gamma=[0.25, 0.75], metrics=metrics), store)
    summary = cvdist.summarize(store)
    best = summary.optimum("risk").query("best")
    assert best["gamma"].tolist() == [0.25] * 4  # more training rows are better by every metric
    assert summary.table["mse"].isna().all()
    assert "only for the loss" in summary.why_empty("mse")[0]

    status, output, errors = cli("summary", store)
    assert (status, errors) == (0, "")
    assert output.index("e: Brier score (lower is better)") < output.index("e: AUC (higher is better)")
    assert "True AUC" in output
    assert cli("summary", store, "--format", "csv")[2] == ""


def test_a_store_gains_metrics_only_if_it_has_the_dimension(run, store, tmp_path):
    keys = CLASSES | {"schemes": []}
    run(study(**keys, metrics=["auc"]), store)
    run(study(**keys, metrics=["auc", BENEFIT | {"label": "benefit"}]), store)
    (tmp_path / "shown.toml").write_text(str(cvdist.show(store)))
    run(tmp_path / "shown.toml", tmp_path / "again")
    assert_same_store(store, tmp_path / "again")

    run(study(**keys), tmp_path / "plain")
    with pytest.raises(cvdist.InputError, match="stored without metrics"):
        run(study(**keys, metrics=["auc"]), tmp_path / "plain")


def test_true_values_alone_are_those_of_a_study_with_schemes(run, store, tmp_path, cli):
    keys = CLASSES | {"metrics": ["auc", "brier"]}
    run(study(**keys, schemes=[]), store)
    run(study(**keys, schemes="kfold", gamma=0.5), tmp_path / "folds")
    alone = cube_of(store)
    np.testing.assert_allclose(alone["risk_refit"].values, cube_of(tmp_path / "folds")["risk_refit"].values)
    assert alone["estimate"].isnull().all()
    assert cvdist.status(store).failed == 0
    assert cvdist.verify(store).ok
    assert cli("summary", store)[1].splitlines()[1].split() == ["n", "AUC", "Brier", "score"]
