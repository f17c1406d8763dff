"""Slices of a summary, its tables for papers and notebooks, and exported replications."""

import html
import io
import re
import shutil
import subprocess
import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import cvdist
from cvdist.statistics.export import with_error
from cvdist.statistics.versus import position_of, printed
from cvdist.tables.delimited import _EXACT as EXACT
from cvdist.text_table import TextTable
from tests.support import ROOT, require_program, study

WILD = [
    r"a_b & 50% #1 $x$ {y} ~ ^ \input{z}",
    "[1] *b* <i>c</i> | `d` _e_ &amp; \"q\" 'r' --",
    "=1+1\r2\n\x1b[31m",
    "γ ≤ Λ é ł ą 漢 😀",
]
FORMAT_1 = ROOT / "tests/fixtures/format-1.zarr"


@pytest.fixture(scope="module")
def results(run, tmp_path_factory):
    both = {"model": "location", "n": [6, 12], "candidates": ["pruned", "full"], "block_size": 32}
    experiments = {
        "ranged": both | {"gamma": ["loo", "1/3", 0.5], "sweep": {"w0": np.arange(0.1, 0.35, 0.1)}},
        "typed": both | {"gamma": 0.5, "replications": 40, "sweep": {"w0": [0.3], "sigma": [1, 2]}},
        "wild": {
            "model": "location",
            "n": 8,
            "gamma": 0.5,
            "schemes": [{"scheme": "kfold", "label": label, "interval": "rows"} for label in WILD],
            "sweep": {"sigma": {"tiny": 1e-7, "huge": 1e7}},
        },
        "sums": both | {"gamma": 0.5, "keep": "summary"},
    }
    store = tmp_path_factory.mktemp("tables") / "store"
    run({"replications": 70, "experiments": experiments}, store)
    return store


def read_csv(file):
    return pd.read_csv(file, **EXACT)


@pytest.fixture
def rows(results, cli):
    def read(*flags):
        status, output, errors = cli("summary", results, "--format", "csv", *flags)
        assert status == 0, errors
        return read_csv(io.StringIO(output, newline=""))

    return read


def cells_of(page):
    rows = (re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in page.split("<tr>")[1:])
    return [[html.unescape(cell) for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("number", "se", "text"),
    [
        (6971.59, 702.0, "6970 ± 700"),
        (1234567.0, 45678.0, "1235000 ± 46000"),
        (0.123456, 0.0996, "0.12 ± 0.10"),
        (-0.0001, 0.12, "0.00 ± 0.12"),
        (1.23456e-12, 2.3e-15, "(1.2346 ± 0.0023)e-12"),
        (-4.56e200, 1.2e200, "(-4.6 ± 1.2)e200"),
        (1.00000000128, 1.5e-10, "1"),
        (0.0012345678, 1.5e-10, "0.00123456780 ± 0.00000000015"),
        (12.34567891, 2.5e-7, "12.34567891 ± 0.00000025"),
        (0.5, 1e-18, "0.5"),
        (0.5, 0.0, "0.5"),
    ],
)
def test_a_number_is_rounded_to_its_error(number, se, text):
    assert with_error(number, se) == text


@pytest.mark.parametrize(
    "values", [[1 / 3, 0.5], [0.100001, 0.1000012345, 0.10000234567], [12345.678, 1e5, 1e-20, 1e-19]]
)
def test_a_coordinate_is_found_as_it_is_printed(values):
    assert [position_of("x", text, values) for text in printed(values)] == list(range(len(values)))


def test_a_coordinate_is_found_as_it_is_typed_and_a_neighbour_is_not():
    values = np.arange(-0.3, 0.35, 0.1).tolist()
    assert [position_of("x", text, values) for text in ("0", ".3", "-0.10", "1/5")] == [3, 6, 2, 5]
    for text, values in [("0.33", [1 / 3]), ("1e-19", [1e-20, 1.0]), ("12340", [12341]), ("inf", [1.0])]:
        with pytest.raises(cvdist.InputError, match="Choose from"):
            position_of("x", text, values)


def test_slices(rows):
    found = rows("--where", "w0=0.3", "--where", "gamma=50%")
    assert found.groupby(["experiment", "w0"]).size().to_dict() == {
        ("ranged", 0.30000000000000004): 4,
        ("typed", 0.3): 8,
    }
    found = rows(
        "--experiment", "ranged", "--where", "gamma=loo", "--where", "gamma=0.3333", "--where", "n=12"
    )
    assert (set(found["experiment"]), set(found["gamma"]), len(found)) == ({"ranged"}, {1 / 12, 1 / 3}, 12)


def test_a_slice_keeps_optima_and_counterparts(rows):
    for flags in (["--optimum", "risk", "--statistic", "sd", "--statistic", "risk"], ["--versus", "w0=0.3"]):
        whole, part = rows(*flags), rows(*flags, "--where", "gamma=1/3", "--where", "w0=0.1")
        due = whole.query("gamma == 1 / 3 and w0 == 0.1")
        assert len(part) == 4
        pd.testing.assert_frame_equal(
            *(t.reset_index(drop=True).loc[:, "risk":] for t in (part, due)), check_dtype=False
        )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--experiment", "rangd"], "Did you mean 'ranged'?"),
        (["--where", "w=1"], "Did you mean 'w0'?"),
        (["--where", "w0=0.4"], "Choose from: 0.1, 0.2, 0.3"),
        (["--where", "w0"], "DIMENSION=VALUE"),
        (["--where", "n=8", "--where", "w0=0.1"], "no cell has n = 8; w0 = 0.1"),
    ],
)
def test_a_wrong_slice_is_refused(results, cli, tmp_path, flags, words):
    for command in (["summary"], ["export", "-o", tmp_path / "a.csv"]):
        status, output, errors = cli(*command, results, *flags)
        assert (status, output, list(tmp_path.iterdir())) == (2, "", [])
        assert words in errors


def test_labels_stay_text_in_csv_and_on_a_terminal(results, rows, cli):
    assert set(rows("--experiment", "wild")["scheme"]) == {"'" * text.startswith("=") + text for text in WILD}
    output = cli("summary", results, "--experiment", "wild")[1]
    assert len([line for line in output.splitlines() if line.startswith(("tiny", "huge"))]) == 8
    assert r"=1+1\r2\n\x1b[31m" in output


def test_markdown_and_a_notebook_show_the_same_rounded_text(results, cli):
    summary = cvdist.summarize(results)
    text = cli("summary", results, "--experiment", "wild", "--format", "markdown")[1]
    header, *body = cells_of(MarkdownIt().enable("table").render(text))
    table = summary.table.query("experiment == 'wild'")
    table = table.set_index(["sigma", "scheme"], drop=False).loc[list(product(["tiny", "huge"], WILD))]
    assert [row[1] for row in body] == [repr(s)[1:-1] if "\r" in s else s for s in table["scheme"]]
    for name, heading in {"coverage": "Coverage", "width": "Width of the interval"}.items():
        for row, value, se in zip(body, table[name], table[f"{name}_se"], strict=True):
            shown, error, power = re.fullmatch(
                r"\(?(\S+) ± ([\d.]+)\)?(.*)", row[header.index(heading)]
            ).groups()
            assert abs(float(shown + power) - value) < se / 19
            assert float(error + power) == pytest.approx(se, rel=0.051)
    assert all(row in cells_of(summary._repr_html_()) for row in body)
    assert "<i>" not in summary._repr_html_()


def markdown_cells(cli, store, *flags):
    status, output, errors = cli("summary", store, "--format", "markdown", *flags)
    assert status == 0, errors
    return cells_of(MarkdownIt().enable("table").render(output))


def test_the_wide_form_holds_the_long_one(results, cli):
    flags = ["--experiment", "typed", "--statistic", "bias"]
    header, *long = markdown_cells(cli, results, *flags)
    assert header == ["n", "sigma", "Scheme", "Bias of the estimate"]
    header, *wide = markdown_cells(cli, results, *flags, "--across", "n")
    assert header == ["sigma", "Scheme", "n = 6", "n = 12"]
    assert [[n, *row[:2], row[at]] for n, at in (("6", 2), ("12", 3)) for row in wide] == long
    header, first, second, *_ = markdown_cells(
        cli, results, *flags, "--statistic", "sd", "--across", "scheme"
    )
    assert header == ["n", "sigma", "Statistic", "Hold-out, γ = 0.5", "2-fold"]
    assert (first[2], second[2]) == ("Bias of the estimate", "SD of the estimate")
    assert "Did you mean 'sigma'" in cli("summary", results, "--across", "sigm")[2]
    assert cli("summary", results, "--across", "n", "--format", "csv")[0] == 2


def test_folds_are_a_column_a_slice_and_a_counterpart(rows):
    assert set(rows("--where", "folds=3")["gamma"]) == {1 / 3}
    assert set(rows("--where", "folds=loo")["folds"]) == {6, 12}
    flags = ["--where", "scheme=kfold", "--experiment", "ranged"]
    assert rows(*flags, "--versus", "folds=3").equals(rows(*flags, "--versus", "gamma=1/3"))


def test_a_scheme_is_found_as_a_table_prints_it(results, rows, cli, tmp_path):
    ranged = ["--experiment", "ranged"]
    assert rows(*ranged, "--where", "scheme=3-fold").equals(rows(*ranged, "--where", "folds=3"))
    assert rows("--where", "scheme=hold-out").equals(rows("--where", "scheme=holdout"))
    assert set(rows(*ranged, "--where", "scheme=Hold-out, γ = 0.3333")["gamma"]) == {1 / 3}
    assert set(rows(*ranged, "--versus", "scheme=leave-one-out")["scheme"]) == {"holdout", "kfold"}
    replayed = cvdist.replay(
        results, replication=0, experiment="ranged", scheme="3-fold", n=6, at={"w0": 0.1}
    )
    assert len(replayed.splits) == 3
    for where in ("scheme=3-fold", "folds=3"):
        assert cli("export", results, "-o", tmp_path / "a.csv", *ranged, "--where", where)[0] == 0
        found = read_csv(tmp_path / "a.csv")
        assert set(zip(found["scheme"], found["gamma"], found["folds"], strict=True)) == {("kfold", 1 / 3, 3)}


def test_schemes_with_the_same_words_keep_their_rows(run, store, cli):
    run(study(gamma=0.5, schemes=["kfold", {"scheme": "holdout", "label": "2-fold"}]), store)
    assert [row[0] for row in markdown_cells(cli, store)[1:]] == ["2-fold “kfold”", "2-fold “2-fold”"]


def test_flags_are_sentences_and_an_optimum_has_its_verdict(run, store, cli):
    until = {"statistic": "mse", "se": 1e-9}
    run(study(n=20, gamma=[0.1, 0.5], replications=500, until=until), store)
    output = cli("summary", store, "--optimum", "rmse")[1]
    assert "\n(a) The run stopped at the cap" in output
    assert "capped" not in output
    assert "The best of all is “10-fold”" in output


def test_a_long_table_is_cut_in_a_notebook():
    assert cells_of(TextTable(["i"], [[i] for i in range(1060)]).html())[-2:] == [["59"], ["and 1,000 more"]]


def test_a_plan_is_a_table_in_a_notebook():
    assert cells_of(cvdist.plan(study(gamma=0.5))._repr_html_())[1][:2] == ["e", "2"]


def test_a_narrow_latex_table_keeps_its_words_whole_and_sets_quotation_marks():
    rows = [["Permutation (corrected t test), γ = 0.2", *["0.1234 ± 0.0012"] * 6]]
    source = TextTable(
        ["Scheme", *["Estimated difference in mean squared error"] * 6], rows, "“full”"
    ).latex()
    assert r"Estimated\\difference\\" in source and "Permutation (corrected t test)" in source
    assert r"\caption{{``}full{''}}" in source


def test_latex_compiles_with_no_package(results, cli, tmp_path):
    latex, reader = require_program("pdflatex"), require_program("pdftotext")
    every = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x3D0), *range(0x2010, 0x2030)]))
    long = TextTable(["n"], [[f"row {i}"] for i in range(2200)] + [[c] for c in every], every[:127]).latex()
    tables = "".join(
        cli("summary", results, "--format", "latex", *flags)[1]
        for flags in (
            [],
            ["--statistic", "width"],
            ["--across", "scheme"],
            ["--optimum", "sd", "--target-se", 1],
        )
    )
    tables += r"\typeout{summaries end}"
    (tmp_path / "t.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{tables}\n{long}\n\\end{{document}}",
        "ascii",
    )
    done = subprocess.run([latex, "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.check_output([reader, "-layout", "t.pdf", "-"], cwd=tmp_path).decode()
    assert b"Overfull" not in done.stdout.partition(b"summaries end")[0]
    for words in ["50% #1 $x$ {y}", r"\input{z}", "[1] *b* <i>c</i> |", "[U+6F22]", "row 2199"]:
        assert words in text


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_exported_rows_are_the_cube_s_replications(results, tmp_path, suffix, caplog):
    count = cvdist.export(results, path := tmp_path / f"new/all.{suffix}")
    found = read_csv(path) if suffix == "csv" else pd.read_parquet(path)
    table = cvdist.summarize(results).table.query("experiment != 'sums'")
    assert count == len(found) == table["replications"].sum()
    assert "sums: keep" in caplog.text
    keys, ranged = ["scheme", "n", "gamma", "w0", "replication"], found.query("experiment == 'ranged'")
    cube = cvdist.open(results)["ranged"].to_dataset().compute(scheduler="sync").to_dataframe().dropna()
    ranged, cube = (each.sort_values(keys) for each in (ranged, cube.reset_index()))
    for name in [*keys, "estimate", "risk", "risk_refit", "selected"]:
        assert ranged[name].tolist() == cube[name].tolist()
    assert ranged["candidate"].tolist() == [["pruned", "full"][i] for i in cube["selected"]]
    assert set(found["sigma"].dropna()) == {"1", "2", "tiny", "huge"}
    assert (found["lower"].notna() == (found["experiment"] == "wild")).all()


def test_export_of_a_released_store_marks_failures(tmp_path, cli):
    assert cli("export", FORMAT_1, "-o", tmp_path / "a.csv", "--experiment", "failing")[0] == 0
    found, table = read_csv(tmp_path / "a.csv"), cvdist.summarize(FORMAT_1).table
    table = table.query("experiment == 'failing'")
    assert found["failed"].sum() == table["failed"].sum() == found["estimate"].isna().sum() > 0
    np.testing.assert_allclose(found.groupby(["scheme", "gamma"])["estimate"].mean(), table["estimate"])


def test_export_leaves_out_unfinished_blocks_and_stops_at_damage(results, tmp_path, cli):
    shutil.copytree(results, store := tmp_path / "store")
    for mark in store.glob("_ledger/blocks/typed/*_0_32_*"):
        mark.unlink()
    arguments = "export", store, "-o", tmp_path / "a.csv", "--experiment", "typed"
    assert cli(*arguments)[0] == 0
    assert set(read_csv(tmp_path / "a.csv")["replication"]) == set(range(32, 40))
    before = (tmp_path / "a.csv").read_bytes()
    max(store.glob("typed/risk/c.*.1")).write_bytes(b"damaged")
    status, _, errors = cli(*arguments)
    assert (status, "cvdist verify" in errors) == (1, True)
    assert (tmp_path / "a.csv").read_bytes() == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.csv", "store"]


def test_export_refuses_what_it_cannot_write(results, tmp_path):
    with pytest.raises(cvdist.InputError, match=r"\.parquet or \.csv"):
        cvdist.export(results, tmp_path / "a.xlsx")
    with pytest.raises(cvdist.InputError, match="stores no single replications"):
        cvdist.export(results, tmp_path / "a.csv", experiment="sums")


def test_export_s_memory_does_not_grow_with_the_rows(run, store, tmp_path):
    peaks = []
    for replications in (100_000, 300_000):
        run(study(gamma=0.5, replications=replications, block_size=50_000), store)
        tracemalloc.start()
        assert cvdist.export(store, tmp_path / "a.parquet") == 2 * replications
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
