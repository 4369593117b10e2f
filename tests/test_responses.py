"""Data held in memory: conversion, the methods of Responses, and linked groups."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lsirm.data import MAX_CATEGORIES, as_responses, limits, linked_groups, links, read
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

ANSWERS = np.array([[1, 0, np.nan], [0, 1, 1], [np.nan, np.nan, np.nan], [1, 1, 0]])
COLUMNS = {"item1": [1, 0, None, 1], "item2": [0, 1, None, 1], "item3": [None, 1, None, 0]}


def stored(matrix):
    rows, columns = np.nonzero(~np.isnan(matrix))
    return sparse.coo_array((matrix[rows, columns], (rows, columns)), shape=matrix.shape)


FORMS = {
    "array": ANSWERS,
    "fortran": np.asfortranarray(ANSWERS, np.float32),
    "lists": [list(row) for row in zip(*COLUMNS.values(), strict=True)],
    "mapping": COLUMNS,
    "masked": np.ma.array(np.nan_to_num(ANSWERS, nan=7).astype(int), mask=np.isnan(ANSWERS)),
    "masked booleans": np.ma.array(ANSWERS == 1, mask=np.isnan(ANSWERS)),
    "unnamed frame": pd.DataFrame(ANSWERS),
    "nullable": pd.DataFrame(COLUMNS, dtype="Int8"),
    "booleans": pd.DataFrame(COLUMNS, dtype="boolean"),
    "arrow types": pd.DataFrame(COLUMNS, dtype="int8[pyarrow]"),
    "text": pd.DataFrame(COLUMNS, dtype="Int8").astype("string"),
    "categorical": pd.DataFrame(COLUMNS).astype("category"),
    "polars": pl.DataFrame(COLUMNS),
    "polars booleans": pl.DataFrame(COLUMNS).cast(pl.Boolean),
    "polars lazy": pl.LazyFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "coo": stored(ANSWERS),
    "csc": stored(ANSWERS).tocsc(),
    "csr matrix": sparse.csr_matrix(stored(ANSWERS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_responses(form):
    responses = as_responses(FORMS[form])
    assert_array_equal(np.asarray(responses), ANSWERS)
    assert responses.values.dtype == np.float32
    assert list(responses.items) == list(COLUMNS)
    assert isinstance(responses.respondents, pd.RangeIndex)
    assert list(responses.answered) == [2, 3, 0, 3]
    assert sparse.issparse(responses.values) == sparse.issparse(FORMS[form])
    assert sparse.issparse(responses.values) or responses.values.flags.c_contiguous


def test_float32_is_not_copied_and_never_changed():
    array = ANSWERS.astype(np.float32)
    assert as_responses(array).values is array
    for source in (array, pd.DataFrame(array, copy=False), stored(array)):
        as_responses(source)
        read(source, missing=0)
        read(source, reverse="item1")
        read(source, key=[0, 0, 0])
        assert_array_equal(np.asarray(as_responses(source)), ANSWERS)


def test_long_input_is_left_in_its_own_order():
    frame = pd.DataFrame({"id": [2, 1, 2], "item": list("aab"), "resp": np.float32([1, 0, 2])})
    before = frame.copy()
    assert list(as_responses(frame).values.data) == [1, 2, 0]
    assert frame.equals(before)


@pytest.mark.parametrize("value", [0.1, 2**24 + 1, 1e300])
def test_values_that_float32_would_round_are_kept(value):
    assert as_responses(np.array([[value, 1]])).values[0, 0] == value


def test_text_becomes_unordered_categories_and_an_ordered_type_keeps_its_order():
    order = ["low", "mid", "high"]
    frame = pd.DataFrame(
        {"a": ["Yes", "no ", "yes"], "b": pd.Categorical(["high", "low", None], order, True)}
    )
    responses = as_responses(frame)
    assert responses.categories == {"a": ("no", "Yes"), "b": tuple(order)}
    assert responses.unordered == {"a"}
    assert_array_equal(responses.values, [[1, 2], [0, 0], [1, np.nan]])
    assert list(responses.to_frame()["a"]) == ["Yes", "no", "Yes"]
    enum = pl.DataFrame({"b": pl.Series(["high", None], dtype=pl.Enum(order))})
    assert as_responses(enum).categories == {"b": tuple(order)}


def test_take_carries_everything_along():
    frame = pd.DataFrame({**COLUMNS, "age": [9, 8, 7, 6]}, index=list("wxyz"))
    part = pickle.loads(pickle.dumps(read(frame, covariates="age").take([3, 0])))
    assert list(part.respondents) == list(part.covariates.index) == ["z", "w"]
    assert list(part.covariates["age"]) == [6, 9]
    assert_array_equal(part.values, ANSWERS[[3, 0]])
    assert_array_equal(np.asarray(as_responses(stored(ANSWERS)).take([3, 2])), ANSWERS[[3, 2]])
    assert repr(part) == "Responses(2 respondents x 3 items, 16.7% missing)"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0, 1], [1, np.inf]], "'item2' has the value inf in row 2"),
        (np.empty((0, 3)), "no data"),
        ([], "no data"),
        (pd.DataFrame(), "no data"),
        (np.full((2, 2), np.nan), "no data"),
        (pd.DataFrame([[0, 1]], columns=["a", "a "]), "Duplicate item names.*'a'"),
        ([0, 1, 1], "one row per respondent"),
        ([[0, 1], [1]], "equally long"),
        (None, "one row per respondent"),
        (pd.DataFrame({"a": [[0], [1]]}), "one answer"),
        (pd.DataFrame({"a": [0, 1, "x"]}), "'a' has the value 'x' in row 3.*missing="),
        (pd.DataFrame({"who": [f"p{n}" for n in range(MAX_CATEGORIES + 1)]}), "'who'.*id="),
        (sparse.csr_array(np.eye(3)), "missing answer or a wrong one"),
        (sparse.coo_array(([0, 1], ([0, 0], [1, 1]))), "Duplicate.*item2"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        as_responses(data)


def test_huge_input_is_refused_without_being_touched():
    with pytest.raises(ValueError, match="limit"):
        as_responses(np.broadcast_to(1.0, (limits.MAX_RESPONDENTS, 100)))


def test_sparse_input_stays_sparse():
    shape = 2_000_000, 100_000  # 800 GB if dense
    entries = sparse.coo_array(([1.5, 2.0, np.nan], ([5, 5, 9], [70_000, 3, 1])), shape=shape)
    values = read(entries, absent="missing").values
    assert (list(values.indices), list(values.data)) == ([3, 70_000], [2.0, 1.5])
    assert list(values.indptr[[5, 6, -1]]) == [0, 2, 2]


@pytest.mark.parametrize("seed", range(20))
def test_linked_groups_match_the_graph_of_items(seed, monkeypatch):
    monkeypatch.setattr(links, "BLOCK_CELLS", 16)
    rng = np.random.default_rng(seed)
    given = rng.random((40, 30)) < rng.uniform(0.02, 0.08)
    _, component = connected_components(given.T @ given)
    expected = np.full(30, -1)
    expected[given.any(axis=0)] = pd.factorize(component[given.any(axis=0)])[0]
    matrix = np.where(given, 0.0, np.nan)
    assert_array_equal(linked_groups(as_responses(matrix)), expected)
    assert_array_equal(linked_groups(as_responses(stored(matrix))), expected)
