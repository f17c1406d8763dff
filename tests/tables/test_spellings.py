import numpy as np
import pandas as pd
import pytest

from cvdist.errors import InputError
from cvdist.tables.dataset import Reading, read_table

SAME_VALUE = [
    ("P7", "p7"),
    ("P7", " P 7 "),
    ("Malmö", "MALMO\u0308"),
    ("Malmö", "Malmö."),
    ("P7", "\uff30\uff17"),
    ("P7", "P\u200b7"),
    ("Straße", "STRASSE"),
    ("O'Neil", "O\u2019Neil"),
    ("7", "07"),
    ("7", "7.0"),
    ("No", "no"),
]
SAME_GROUP = [("P7", "P07"), ("P7", "p-7"), ("Malmö", "Malmo")]
DIFFERENT = [("1.1", "1.10"), ("1.5", "1.05"), ("1 12", "11 2"), ("A", "A-"), ("1", "-1"), ("7", "70")]


@pytest.fixture
def read(tmp_path_factory):
    def read(first, second, target="y", other="other", **options):
        values = np.random.default_rng(0).standard_normal((2, 8))
        frame = pd.DataFrame({"x": values[0], "y": values[1], "c": [first, second, first, other] * 2})
        path = tmp_path_factory.mktemp("table") / "t.csv"
        frame.to_csv(path, index=False)
        return read_table(path, Reading(target, **options))

    return read


@pytest.mark.parametrize(("usual", "variant"), SAME_VALUE + SAME_GROUP)
def test_a_group_under_two_spellings_is_one(read, usual, variant):
    data = read(usual, variant, groups="c")
    assert data.groups.max() == 1
    assert data.digest == read(usual, usual, groups="c").digest


@pytest.mark.parametrize(("usual", "variant"), SAME_VALUE)
@pytest.mark.parametrize("target", ["y", "c"])
def test_a_class_or_category_under_two_spellings_takes_the_commoner(read, usual, variant, target):
    data = read(usual, variant, target, categorical="c")
    assert data.digest == read(usual, usual, target, categorical="c").digest


def test_a_note_shows_both_spellings(read):
    assert read("P7", "p7", groups="c").notes == ("t.csv: In 'c', read 'P7' and 'p7' as one value.",)


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_values_that_only_look_alike_stay_apart(read, first, second):
    assert read(first, second, groups="c").groups.max() == 2
    assert len(read(first, second, "c", categorical="c").target.categories) == 3


@pytest.mark.parametrize(("first", "second"), [("Aa", "aa"), ("AaBb", "AABB"), ("a", "A")])
def test_letter_case_may_be_the_meaning_of_a_short_code(read, first, second):
    data = read(first, second, "c")
    assert len(data.target.categories) == 3
    assert "count as different" in data.notes[0]
    with pytest.raises(InputError, match="may be one group or two") as refusal:
        read(first, second, groups="c")
    assert repr(first) in str(refusal.value) and repr(second) in str(refusal.value)


def test_single_letters_for_two_answers_have_any_letter_case(read):
    assert read("Y", "y", "c", other="N").target.categories == ("N", "Y")
