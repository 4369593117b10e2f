"""What each option of `read` does to the answers."""

import numpy as np
import pandas as pd
import pytest
from lsirm.data import MAX_CATEGORIES, MAX_TRAITS, read, read_q
from numpy.testing import assert_array_equal

NAN = np.nan
RATINGS = pd.DataFrame({"Q1": [1, 5, 9], "Q2": [2, 3, 4], "Q3": [5, 1, 99]})
CHOICES = pd.DataFrame({"q1": ["a", "B", None], "q2": ["c", "C ", "a"]})


@pytest.fixture(params=["wide", "long"])
def reader(request):
    """Options mean the same for wide and long data."""
    if request.param == "wide":
        return read
    return lambda frame, **options: read(
        frame.reset_index().melt("index"), long=("index", "variable", "value"), **options
    )


@pytest.mark.parametrize(
    ("items", "expected"),
    [(["q3", "q1"], ["Q3", "Q1"]), ("q2:q3", ["Q2", "Q3"]), ("q*", ["Q1", "Q2", "Q3"])],
)
def test_items(reader, items, expected):
    assert reader(RATINGS, items=items).to_frame().to_dict() == RATINGS[expected].to_dict()


def test_missing_codes(reader):
    assert_array_equal(reader(RATINGS, missing=[9, "99"]).answered, [3, 3, 1])
    assert_array_equal(reader(RATINGS, missing={"q1": 1}).answered, [2, 3, 3])
    assert_array_equal(reader(CHOICES, missing="A").answered, [1, 2, 0])


def test_declared_categories(reader):
    responses = reader(RATINGS, missing=[9, 99], categories=range(1, 7))
    assert responses.categories["Q2"] == (1, 2, 3, 4, 5, 6)
    assert_array_equal(responses, [[0, 1, 4], [4, 2, 0], [NAN, 3, NAN]])
    assert list(responses.to_frame()["Q2"]) == [2, 3, 4]
    words = pd.DataFrame({"a": ["None", "n/a", "lots"]})
    responses = reader(words, categories=["N/A", "None", "Lots"])
    assert_array_equal(responses, [[1], [0], [2]])
    assert not responses.unordered


def test_reversal_uses_the_ends_of_the_scale_and_not_of_the_item(reader):
    for options in ({}, {"categories": range(1, 6)}):
        frame = reader(RATINGS.replace(4, 2), missing=[9, 99], reverse="q2", **options).to_frame()
        assert list(frame["Q2"]) == [4, 3, 4]


def test_reversal_takes_the_ends_of_the_scale_by_item(reader):
    assert list(reader(RATINGS, reverse={"q2": (0, 10)}).to_frame()["Q2"]) == [8, 7, 6]
    with pytest.raises(ValueError, match=r"'Q1' has the value 9.*outside its scale from 1 to 5"):
        reader(RATINGS, reverse={"q1": (1, 5)})
    for ends in (5, (5, 1), ("a", "b"), (1, 2, 3), (1, np.inf)):
        with pytest.raises(ValueError, match="lowest and the highest"):
            reader(RATINGS, reverse={"q2": ends})


@pytest.mark.parametrize(
    "key",
    [
        "bc",
        "B, C",
        ["b", "c"],
        {"Q2": "c", "Q1": "b", "other": "d"},
        pd.Series({"q2": "c", "q1": "b"}),
        pd.DataFrame({"Item": ["q2", "q1"], "Key": ["c", "b"], "Points": [1, 2]}),
        pd.DataFrame({"q2": ["c"], "q1": ["b"]}),
    ],
)
def test_keys(reader, key, tmp_path):
    if isinstance(key, pd.DataFrame):
        assert_array_equal(reader(CHOICES, key=key), [[0, 1], [1, 1], [NAN, 0]])
        key.to_csv(key := tmp_path / "key.csv", index=False)
    scored = reader(CHOICES, key=key)
    assert_array_equal(scored, [[0, 1], [1, 1], [NAN, 0]])
    assert (scored.categories, scored.key, scored.unordered) == ({}, {}, frozenset())


def test_choices_can_be_kept_with_their_key(reader):
    raw = reader(CHOICES, key="bd", score=False)
    assert raw.key == {"q1": "B", "q2": "d"}
    assert raw.categories == {"q1": ("a", "B"), "q2": ("a", "C", "d")}
    numeric = reader(RATINGS, key=[5, None, 1], score=False)
    assert numeric.key == {"Q1": 5, "Q3": 1}
    assert_array_equal(numeric, RATINGS)


def test_q_is_matched_by_name(reader):
    q = pd.DataFrame({"t": [0, 1, 1, 1], "u": [1, 0, 1, 0]}, index=["q3", "q1", "q2", "unused"])
    matched = reader(RATINGS, q=q).q
    assert matched.T.to_dict("list") == {"Q1": [1, 0], "Q2": [1, 1], "Q3": [0, 1]}


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (RATINGS, {"items": ["Q11"]}, "Did you mean 'Q1'"),
        (RATINGS, {"categories": range(1, 6)}, "'Q1' has the value 9.*missing="),
        (RATINGS, {"categories": range(MAX_CATEGORIES + 1)}, f"up to {MAX_CATEGORIES}"),
        (RATINGS, {"reverse": "Q2"}, "ends of its scale"),
        (RATINGS, {"key": "abc"}, "key for item 'Q1' is 'a'"),
        (RATINGS, {"q": np.ones((2, 1))}, "2 entries without names"),
        (RATINGS, {"q": pd.DataFrame({"t": [1]}, index=["Q1"])}, "no entry for 'Q2', 'Q3'"),
        (CHOICES, {"key": [1, 2]}, "its answers are 'a', 'B'"),
        (CHOICES, {"key": {"q1": "a"}}, "no entry for 'q2'"),
        (CHOICES, {"reverse": "q1"}, "no order"),
    ],
)
def test_faulty_options_are_named(reader, frame, options, message):
    with pytest.raises(ValueError, match=message):
        reader(frame, **options)


def test_too_many_traits():
    with pytest.raises(ValueError, match=f"from 1 to {MAX_TRAITS}"):
        read_q(np.ones((3, MAX_TRAITS + 1)))


def test_ids_must_be_present_and_unique():
    with pytest.raises(ValueError, match=r"repeats 'a'.*long="):
        read(RATINGS.assign(who=["a", "b", "a "]), id="who")
    with pytest.raises(ValueError, match="empty in row 2"):
        read(RATINGS.assign(who=["a", None, "c"]), id="who")


def test_covariates_keep_their_values_and_ignore_missing_codes(tmp_path):
    (path := tmp_path / "data.csv").write_text("id,age,zip,sex,a\n01,99,012,F,1\n02,,345,f,99\n")
    covariates = read(path, id="id", covariates="age:sex", missing=99).covariates
    assert covariates.fillna(-1).to_dict("list") == {
        "age": [99, -1],
        "zip": ["012", "345"],
        "sex": ["F", "F"],
    }


def test_a_table_of_covariates_is_matched_by_id_or_else_by_row(tmp_path):
    (path := tmp_path / "people.csv").write_text("age;ID\n30;02\n40;2\n20;01\n50;03\n")
    data = RATINGS.assign(id=["01", "02", "03"])
    assert list(read(data, id="id", covariates=path).covariates["age"]) == [20, 30, 50]
    by_index = pd.DataFrame({"age": [50, 30, 20]}, index=["03", "02", "01"])
    assert list(read(data, id="id", covariates=by_index).covariates["age"]) == [20, 30, 50]
    by_row = pd.DataFrame({"age": [1, 2, 3]})
    assert list(read(RATINGS, covariates=by_row).covariates["age"]) == [1, 2, 3]
    with pytest.raises(ValueError, match="no row for '09'"):
        read(data.replace("03", "09"), id="id", covariates=path)
    with pytest.raises(ValueError, match="4 rows"):
        read(RATINGS, covariates=path)


def test_long_data():
    rows = [("b", "Q1", 1, "f"), ("a", "q1 ", 0, "m"), ("c", "q2", None, "f"), ("b", "q2", 0, "f")]
    frame = pd.DataFrame(rows, columns=["student", "task", "score", "sex"])
    responses = read(frame, covariates="sex")
    assert (list(responses.respondents), list(responses.items)) == (["b", "a", "c"], ["Q1", "q2"])
    assert (responses.values.format, responses.values.nnz) == ("csr", 3)
    assert list(responses.covariates["sex"]) == ["f", "m", "f"]
    with pytest.raises(ValueError, match=r"Duplicate.*\('a', 'Q1'\)"):
        read(frame.iloc[[0, 1, 1]])
    with pytest.raises(ValueError, match="for respondent 'b'"):
        read(frame.assign(sex=list("fmfm")), covariates="sex")
    with pytest.raises(ValueError, match="Row 2 has a response but no"):
        read(frame.replace("a", None))
    with pytest.raises(ValueError, match=r"long=\(respondent, item, response\)"):
        read(RATINGS, long=True)


def test_empty_rows_can_be_dropped_on_request():
    responses = read(pd.DataFrame({"a": [1, NAN, 0]}, index=list("xyz")), empty_rows="drop")
    assert list(responses.respondents) == ["x", "z"]
