"""`linear` and `table`, from a study file alone."""

import numpy as np
import pytest

import cvdist
from tests.support import ROOT

SHAO = ROOT.parent / "shared" / "data" / "shao1993_design.csv"
# Shao (1993), Table 2: how often the true subset is selected by leave-one-out, and with 25 test rows.
PUBLISHED = {
    "[0, 0, 4, 0]": (0.484, 0.934),
    "[0, 0, 4, 8]": (0.641, 0.947),
    "[9, 0, 4, 8]": (0.801, 0.965),
    "[9, 6, 4, 8]": (0.985, 0.948),
}


@pytest.mark.skipif(not SHAO.exists(), reason="Shao's design is outside data, looked for in ../shared/data")
def test_shaos_selection_probabilities(run, store, tmp_path):
    (tmp_path / "shao.toml").write_text(f"""
        replications = 2_000
        [experiments.shao]
        model = "linear"
        n = [40]
        schemes = ["permutation"]
        gamma = ["loo", "25/40"]
        permutations = 80
        candidates = ["subsets"]
        params = {{ path = '{SHAO}', intercept = 2 }}
        sweep = {{ weights = [{", ".join(PUBLISHED)}] }}
    """)
    run(tmp_path / "shao.toml", store)
    table = cvdist.summarize(store).table.sort_values("gamma")
    for weights, published in PUBLISHED.items():
        rows, p = table[table.weights == weights], np.array(published)
        z = (rows.p_correct - p) / np.sqrt(rows.p_correct_se**2 + p * (1 - p) / 1000)  # his 1,000 simulations
        print(weights, rows.p_correct.tolist(), z.tolist())
        assert z.abs().lt(3).tolist() == [True, True]


def test_a_table_beside_the_study_with_a_grid_of_estimators(run, store, tmp_path):
    x, noise = np.random.default_rng(0).standard_normal((2, 80))
    rows = (
        f"{i};{a:.4f};{3 * a + e:.4f}\n".replace(".", ",")
        for i, (a, e) in enumerate(zip(x, noise, strict=True))
    )
    (tmp_path / "homes.csv").write_text("Homes\nid;size;Price\n" + "".join(rows))
    (tmp_path / "study.toml").write_text("""
        replications = 8
        [experiments.homes]
        model = "table"
        n = [30]
        gamma = ["1/3"]
        candidates = [{ estimator = "Ridge()", grid = { alpha = [1000, 1] } }]
        params = { path = "homes.csv", target = "price" }
    """)
    run(tmp_path / "study.toml", store)
    summary = cvdist.summarize(store)
    about = summary.experiments["homes"]
    assert about.candidates == ["Ridge() with alpha=1000", "Ridge() with alpha=1"]
    assert any("identifier" in note for note in about.notes)
    assert summary.table.p_selected_1.tolist() == [1, 1]
