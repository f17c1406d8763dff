import sys

import numpy as np
import pandas as pd
import pytest

from cvdist.errors import InputError
from cvdist.tables.cells import TooManyRows
from cvdist.tables.dataset import Reading, read_table

CLEAN = """size,rooms,town,price
54.25,2,Malmö,1250.5
71.5,3,Århus,2310.75
38.125,1,Malmö,980.25
120.0,6,Køge,4100.5
66.5,3,Århus,1875.0
-81.75,4,Køge,2950.25
"""
X = [[54.25, 2, 1, 0], [71.5, 3, 0, 1], [38.125, 1, 1, 0], [120, 6, 0, 0], [66.5, 3, 0, 1], [-81.75, 4, 0, 0]]
Y = [1250.5, 2310.75, 980.25, 4100.5, 1875, 2950.25]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path_factory):
    def read(text, saved_as="utf-8", target="price", **options):
        path = tmp_path_factory.mktemp("table") / "homes.csv"
        path.write_bytes(text.encode(saved_as))
        return read_table(path, Reading(target, **options))

    return read


def with_column(name, cells):
    return "".join(f"{cell},{line}\n" for cell, line in zip([name, *cells], CLEAN.splitlines(), strict=True))


SAME = {
    "clean": CLEAN,
    "a negative number in brackets": CLEAN.replace("-81.75", "(81.75)"),
    "a trailing minus": GERMAN.replace("-81,75", "81,75-"),
    "semicolons and decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250,5", "1.250,5"),
    "thousands spaces": GERMAN.replace("1250,5", "1\u00a0250,5"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Homes, by price\n\n" + CLEAN,
    "title that is the target's name": "Price;;;\n;;;\n" + GERMAN,
    "Excel's separator line": "sep=;\n" + GERMAN,
    "group names": "House,,Place,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n71", "\n\n  \n,,,\n71") + ",,,\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("Malmö , 980", "Malmö,980"),
    "letter case": CLEAN.replace("price", "PRICE"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "units": CLEAN.replace("\n", " €\n").replace("price €", "price"),
    "totals": CLEAN + "Total,19,,13467.25\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, form):
    data = read(SAME[form])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert data.inputs == ("size", "rooms", "town=Malmö", "town=Århus")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_in_the_message_and_then_read(read, encoding):
    with pytest.raises(InputError, match=f'encoding option.*"{encoding}"'):
        read(CLEAN, encoding)
    assert read(CLEAN, encoding, encoding=encoding).inputs[2] == "town=Malmö"


def test_parquet_reads_like_csv_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).standard_normal((30, 2)) * [1e-9, 1e9]
    frame = pd.DataFrame({"a": values[:, 0], "flag": values[:, 0] > 0, "y": values[:, 1]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv")
    for name in ("t.parquet", "t.csv"):
        data = read_table(tmp_path / name, Reading("y"))
        assert np.array_equal(np.c_[data.X, data.y], frame.to_numpy(float))


def test_parquet_without_its_extra_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "t.parquet").touch()
    with pytest.raises(InputError, match=r'pip install "cvdist\[parquet\]"'):
        read_table(tmp_path / "t.parquet", Reading("y"))


@pytest.mark.parametrize(
    ("cell", "decimal", "value"), [("1.250", ",", 1250), ("1,250", ",", 1.25), ("1,250", ".", 1250)]
)
def test_an_ambiguous_number_is_settled_by_the_option_or_another_column_and_never_guessed(
    read, cell, decimal, value
):
    text = f"x;price\n3;{cell}\n5;17\n"
    with pytest.raises(InputError, match=f"line 2, column 'price': '{cell}' may be .* decimal option"):
        read(text)
    assert read(text, decimal=decimal).y[0] == value
    assert read(text.replace("3;", f"3{decimal}5;")).y[0] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("71.5", "about 71"), "line 3, column 'size': 'about 71' is not a number"),
        (CLEAN.replace("71.5", "71 ft"), "line 3, column 'size': '71 ft' is not a number"),
        (CLEAN.replace("71.5", "inf"), "line 3, column 'size': 'inf' is infinite"),
        (CLEAN.replace("1250.5", "1,250.5"), "line 2: 5 fields, but the header on line 1 has 4"),
        (CLEAN.replace(",3,Århus,1875.0", ""), "line 6: 1 field,"),
        (CLEAN.replace("Århus", '"Århus', 1), "line 3: .* quote that is not closed"),
        (CLEAN + ",19,,13467.25\n", "line 8, .* sum of the rows above"),
        (CLEAN.replace("price", "prize"), "unknown column 'price'. Did you mean 'prize'.*size, rooms, town"),
        (CLEAN.replace("size", "price"), "2 columns are named 'price'"),
        ("1,2\n3,4\n", "not a header"),
        ("x,price\n", "no rows"),
        ("", "is empty"),
        ("x,price\n1,5\n3,5\n", "'price' is constant"),
        ("id,price\n1,5\n3,6\n", "no input column.*identifier"),
    ],
)
def test_a_faulty_table_gets_a_message_that_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", range(6), "identifier"),
        ("row", [3, 1, 2, 6, 5, 4], "identifier"),
        ("PatientID", [7, 7, 9, 9, 40, 40], "identifier"),
        ("owner", "abcdef", "identifier or free text"),
        ("sold", [f"0{day}/02/2024" for day in range(1, 7)], "dates"),
        ("sold", [f"0{day}.02.2024" for day in range(1, 7)], "dates"),
        ("country", ["DK"] * 6, "constant"),
        ("remarks", [""] * 6, "empty"),
    ],
)
def test_a_column_that_is_no_input_is_left_out_and_reported(read, name, cells, reason):
    data = read(with_column(name, cells))
    assert data.X.tolist() == X
    assert any("Left out" in note and name in note and reason in note for note in data.notes)


def test_options_overrule_what_a_column_looks_like(read):
    text = with_column("year", range(2001, 2007))
    assert read(text, inputs=["Rooms", "year"]).X[:2].tolist() == [[2, 2001], [3, 2002]]
    data = read(CLEAN.replace(",6,", ",5+,"), categorical=["rooms"], ignore=["size", "town"])
    assert data.inputs == ("rooms=2", "rooms=3", "rooms=4", "rooms=5+")


def test_missing_cells_follow_the_rule_and_are_counted(read):
    text = CLEAN.replace("71.5", "n/a").replace("980.25", "").replace("6,Køge", "6,")
    data = read(text)
    assert data.X[:, 0].tolist() == [54.25, (54.25 + 66.5) / 2, 120, 66.5, -81.75]
    for phrase in (
        "1 row without a value of 'price'",
        "1 missing cell of 'size'",
        "1 missing cell as a category",
    ):
        assert phrase in " ".join(data.notes)
    assert np.isnan(read(text, missing="keep").X[1, 0])
    dropped = read(text, missing="drop")
    assert dropped.y.tolist() == [1250.5, 1875, 2950.25]
    assert "2 rows with a missing input" in " ".join(dropped.notes)


def test_a_text_target_gives_classes(read):
    data = read(CLEAN, target="town")
    assert [data.target.categories[i] for i in data.as_classes().y[:4]] == ["Malmö", "Århus", "Malmö", "Køge"]
    with pytest.raises(InputError, match="holds categories"):
        data.as_numbers()
    with pytest.raises(InputError, match="too many for classes"):
        read(CLEAN).as_classes()


def test_a_fixed_design_keeps_every_number_and_allows_nothing_else(read):
    assert read("a,b\n" + "".join(f"1,{i}\n" for i in range(6)), target=None).X.T.tolist() == [
        [1] * 6,
        [*range(6)],
    ]
    with pytest.raises(InputError, match="line 2, column 'town'"):
        read(CLEAN, target=None)


def test_a_changed_file_is_read_again_and_a_long_one_is_refused(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,y\n1,2\n5,3\n")
    assert read_table(path, Reading("y")) is read_table(path, Reading("y"))
    path.write_text("x,y\n1,2\n5,3\n7,9\n")
    assert read_table(path, Reading("y", max_rows=3)).y.tolist() == [2, 3, 9]
    with pytest.raises(TooManyRows):
        read_table(path, Reading("y", max_rows=2))


def test_each_column_that_is_no_input_has_its_reason(read):
    text = with_column("id", range(6))
    assert read(text, ignore="Rooms", groups="town").left_out == {
        "id": "it looks like an identifier",
        "rooms": "the ignore option names it",
        "town": "it gives the groups",
        "price": "it is the target",
    }
    assert read(text, inputs="size").left_out["id"] == "the inputs option omits it"


@pytest.mark.parametrize("missing", ["median", "keep"])
def test_the_gaps_are_where_numbers_were_missing(read, missing):
    text = CLEAN.replace("71.5", "").replace("6,Køge", "NA,")
    data = read(text, inputs=["size", "town", "rooms"], missing=missing)
    assert data.gaps.shape == data.X.shape
    assert [(row, data.inputs[j]) for row, j in np.argwhere(data.gaps)] == [(1, "size"), (3, "rooms")]


@pytest.mark.parametrize("name", ["sample_weight", "Survey Weights", "sampling.wt", "pweight", "IPW"])
def test_weights_of_the_rows_are_no_input_unless_they_are_named(read, name):
    text = with_column(name, [0.5, 2, 1, 1, 3, 0.25])
    assert read(text).X.tolist() == X
    assert f"Left out {name!r}: it looks like weights" in read(text).notes[0]
    assert read(text, inputs=name).inputs == (name,)


@pytest.mark.parametrize(("name", "is_noted"), [("fnlwgt", True), ("fold", True), ("weight", False)])
def test_a_column_that_may_be_weights_or_folds_is_kept_and_named(read, name, is_noted):
    data = read(with_column(name, [5, 2, 1, 1, 3, 2]))
    assert data.inputs[0] == name
    assert (f"Kept {name!r}" in data.notes[0]) == is_noted


@pytest.mark.parametrize(
    "rows",
    [
        ["0.001,1.512,oak", "0.299,0.556,elm", "-0.2,1.1,oak", "0.7,0.1,elm"],
        ["0.001,1.512,ash", "0.299,0.556,elm", "-0.2,1.1,oak", "0.7,0.1,elm"],
        ["0,5;NA;oak", "0,25;1;elm", "1,5;3;oak", "0,75;2;elm"],
        ["0,1,oak", "1,1,elm", "0,0,oak", "1,0,elm"],
        ["low,red,oak", "high,blue,elm", "low,blue,oak", "high,red,elm"],
        [f"2024-01-0{day},{day % 3}.5,{day}.25" for day in range(1, 9)],
    ],
)
@pytest.mark.parametrize("target", ["oak", "class"])
def test_a_first_row_of_data_is_not_taken_for_a_header(read, rows, target):
    with pytest.raises(InputError, match="not a header"):
        read("\n".join(rows), target=target)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "400.5,612,850", "a,1,2"])
def test_numbers_may_name_columns(read, header):
    assert len(read(f"{header},tree\n0.5,1,2.5,oak\n1.5,0,1,elm\n0,2,3,oak\n", target="tree").y) == 3


def test_duplicates_are_noted_unless_chance_or_a_group_explains_them():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((100, 3)), columns=[*"xzy"])
    thrice = pd.concat([frame] * 3)
    assert "200 rows of 300 duplicate" in read_table(thrice.assign(id=range(300)), Reading("y")).notes[-1]
    assert read_table(thrice.assign(g=np.arange(300) // 200), Reading("y", groups="g")).duplicates == 100
    assert not read_table(thrice.assign(g=thrice.index), Reading("y", groups="g")).notes
    assert not read_table((frame > 0).astype(int), Reading("y")).notes
    assert not read_table(thrice, Reading()).notes  # a fixed design may repeat its points


def test_the_digest_of_a_reading_is_the_one_that_stores_hold(read):
    assert read(CLEAN.replace("71.5", ""), groups="rooms").digest.startswith("e1890ac7ea502a45")


def test_dates_that_a_spreadsheet_saved_as_numbers_are_named(read):
    notes = read(with_column("visit", [45306, 45338, 45368, 45400, 45431, 45463])).notes
    assert "Kept 'visit' as an input, though it may be a spreadsheet's dates" in notes[0]


def test_bands_are_not_negative_numbers(read):
    assert read(with_column("band", ["0-", "5-", "65+"] * 2)).X.min(axis=0).tolist()[:2] == [0, 0]
