import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cvdist.errors import InputError
from cvdist.tables import delimited
from cvdist.tables.dataset import Reading, read_table
from tests.models.rig import (
    population,
    table,
)

ROWS = 40


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, b, y = rng.standard_normal((3, ROWS)).round(6)
    b[4] = np.nan
    town = rng.choice(["New York", "Oslo", "Rome, Lazio"], ROWS)
    return pd.DataFrame({"a": a, "b": b, "rooms": rng.integers(5, size=ROWS), "town": town, "y": y})


def as_r_writes(frame, path, sep, decimal="."):
    """write.table: text in quotes, NA bare, and row names under no heading."""

    def cell(value):
        return (
            f'"{value}"' if isinstance(value, str) else str(value).replace("nan", "NA").replace(".", decimal)
        )

    rows = [frame.columns, *([str(3 * i + 1), *row] for i, row in enumerate(frame.itertuples(index=False)))]
    path.write_text("".join(sep.join(map(cell, row)) + "\n" for row in rows))


def as_a_report(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.concat([frame, pd.DataFrame({"a": ["Total"]})]).to_excel(book, startrow=3, startcol=1, index=False)
        book.sheets["Sheet1"]["B1"] = "Homes sold"


SAVERS = {
    **{f"t.csv.{end}": lambda f, path: f.to_csv(path, index=False) for end in ("gz", "bz2", "xz", "zip")},
    "spaces.txt": lambda f, path: f.to_csv(path, index=False, sep=" ", na_rep="NA"),
    "aligned.txt": lambda f, path: path.write_text(f.assign(town='"' + f.town + '"').to_string(index=False)),
    "r.txt": lambda f, path: as_r_writes(f, path, " "),
    "r.tsv": lambda f, path: as_r_writes(f, path, "\t"),
    "r.csv": lambda f, path: as_r_writes(f, path, ","),
    "r-german.txt": lambda f, path: as_r_writes(f, path, " ", ","),
    "t.xlsx": lambda f, path: f.to_excel(path),
    "report.xlsx": as_a_report,
    "t.parquet": lambda f, path: f.astype({"a": "float32", "town": "category"}).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_numbers_of_the_dataframe(frame, tmp_path, name):
    SAVERS[name](frame, tmp_path / name)
    data = read_table(tmp_path / name, Reading("y"))
    expected = pd.get_dummies(frame.fillna({"b": frame.b.median()}).drop(columns="y"), drop_first=True)
    assert (data.X.tolist(), data.y.tolist()) == (expected.to_numpy(float).tolist(), frame.y.tolist())
    assert data.digest == read_table(frame.convert_dtypes(), Reading("y")).digest


def test_floats_are_read_to_the_last_bit_with_either_mark(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.standard_normal((3000, 2)) * 10.0 ** rng.integers(-9, 9, (3000, 2)), columns=[*"xy"]
    )
    for name, options in {"a.csv": {}, "b.csv": {"sep": ";", "decimal": ","}}.items():
        frame.to_csv(tmp_path / name, index=False, **options)
        assert read_table(tmp_path / name, Reading("y")).y.tolist() == frame.y.tolist()


@pytest.mark.parametrize("separator", ",;\t| ")
def test_the_separator_is_found_whatever_the_cells_hold(tmp_path, separator):
    texts = [
        ["New York", "Rome, Lazio", "L'Aquila"],
        ["red;green;blue", "blue;red;green"],
        ["a|b", "c|d"],
        ["the cat sat on the mat", 'a 5" nail, not a screw'],
    ]
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"y": rng.normal(size=ROWS).round(2), "dose in mg": rng.normal(size=ROWS)})
        frame = frame.assign(**{f"text {j}": rng.choice(texts[j], ROWS) for j in rng.choice(4, seed % 3)})
        decimal = "." if separator == "," else rng.choice([".", ","])
        title = rng.choice(["", "Doses, by town\n\n", "# version 2; final\n"])
        text = frame.to_csv(sep=separator, decimal=decimal, index=False)
        (path := tmp_path / f"{seed}.txt").write_text(title + text)
        assert read_table(path, Reading("y")).digest == read_table(frame, Reading("y")).digest, seed


def test_a_nul_does_not_end_a_cell(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.5,2\x005\n2.5,3\n\x00\x00")
    assert read_table(tmp_path / "t.csv", Reading("y")).y.tolist() == [25, 3]


def test_a_point_far_down_a_column_of_decimal_commas_marks_thousands(tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n" + "1,5;2,5\n2,5;3\n" * 200 + "3,5;1.250\n")
    assert read_table(tmp_path / "t.csv", Reading("y")).y[-1] == 1250


def test_a_sheet_is_chosen_by_name_and_otherwise_named(frame, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        frame[:30].to_excel(book, sheet_name="Old")
        frame.to_excel(book, sheet_name="New")
    assert "'Old', the first of 2 sheets" in table(str(path), "y").notes[0]
    assert len(table(str(path), "y", sheet="new").source.data.y) == ROWS
    with pytest.raises(InputError, match="Did you mean 'New'"):
        table(str(path), "y", sheet="Neu")
    with pytest.raises(InputError, match="Did you mean 'town'"):
        table(str(path), "towm")


def test_a_cover_sheet_is_named_as_the_cause(frame, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Homes sold": ["Exported in May"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(InputError, match=r"'About', has no column 'y'.*sheet option to one of: Data"):
        table(str(path), "y")


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.csv.gz", "t.csv.xz", "t.zip", "t.parquet", "t.rds"])
def test_a_file_that_is_not_what_it_is_named_is_refused(tmp_path, name):
    (tmp_path / name).write_text("x,y\n1,2\n3,5\n")
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name, Reading("y"))


def test_models_take_a_dataframe_and_their_digest_follows_the_reading(frame, tmp_path):
    frame.to_csv(path := str(tmp_path / "t.csv"))
    for model in (table, population):
        assert model(data=frame, target="y").source.data_digest == model(path, "y").source.data_digest
        assert (
            model(data=frame, target="y", ignore="a").source.data_digest
            != model(path, "y").source.data_digest
        )
        with pytest.raises(InputError, match="give the table once"):
            model(path, "y", data=frame)


def test_identifiers_and_dates_are_left_out_and_doubtful_columns_named(frame):
    rng = np.random.default_rng(1)
    codes = rng.choice(90_000, ROWS, replace=False)
    others = {
        "row.names": np.cumsum(rng.integers(1, 3, ROWS)),
        "idnum": codes,
        "seen": pd.date_range("2021-01-04", periods=ROWS, freq="7D").strftime("%Y%m%d").astype(int),
        "voucher": [f"KQ {code}" if code % 3 == 0 else str(code) for code in codes],
    }
    data = read_table(frame[["a", "y"]].assign(**others, case_no=codes, income=codes), Reading("y"))
    assert data.inputs == ("a", "case_no", "income")
    assert [note.split("'")[1] for note in data.notes] == [*others, "case_no"]
    assert "may be an identifier" in data.notes[-1]
    with pytest.raises(InputError, match="not a number"):
        read_table(frame.assign(**others), Reading("y", inputs=["voucher"]))


def test_what_stands_for_a_missing_cell_can_be_set(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n" + '1,"EU"\nNA,"NA"\n-999,"AS"\n3,""\n' * 5)
    assert "If 'NA' is a class, set missing_values" in read_table(path, Reading("y")).notes[0]
    data = read_table(path, Reading("y", missing_values=[-999], missing="keep"))
    assert (len(data.y), data.target.categories) == (15, ("AS", "EU", "NA"))
    assert np.isnan(data.X[:3, 0]).tolist() == [False, True, True]


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_what_is_past_a_limit_is_refused_before_it_is_read(tmp_path, monkeypatch):
    piece = pa.table({"x": np.zeros(10**6, np.int8), "y": np.zeros(10**6, np.int8)})
    pq.write_table(pa.concat_tables([piece] * 11), tmp_path / "t.parquet")
    monkeypatch.setattr(pq.ParquetFile, "read", None)
    with pytest.raises(InputError, match="more than 10,000,000 rows"):
        read_table(tmp_path / "t.parquet", Reading("y"))
    monkeypatch.setattr(delimited, "MAX_BYTES", 10**6)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0" * (10**6 + 1)))
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read_table(tmp_path / "t.csv.gz", Reading("y"))


def test_reading_takes_under_four_times_the_files_size(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((20_000, 20)).round(4)).add_prefix("x")
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    times = 6 if pd.__version__.startswith("2.") else 4  # pandas 2 itself takes 5.6 times
    assert peak_of(lambda: read_table(path, Reading("x0"))) < times * path.stat().st_size
