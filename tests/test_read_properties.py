"""Seeded random tables survive writing and reading, in any order."""

import csv

import numpy as np
import pandas as pd
import pytest
from lsirm.data import labels, read, text, write_table
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

PIECES = ["q", "Item ", "é", "問", "a,b", 'say "x"', "=", "-", "@", "a;b", "0", "'", "x\ny"]
SCALES = [[0, 1], [1, 2, 3, 4, 5], [-1.5, 0.25, 3], ["a", "b", "c"], ["=yes", "no, never", "é"]]


def random_names(rng, count, suffix):
    return [f"{rng.choice(PIECES)}{n}{suffix}" for n in rng.permutation(count)]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 40), rng.integers(1, 9)
    frame = pd.DataFrame(index=pd.Index(random_names(rng, rows, ""), name="id"))
    for name in random_names(rng, columns, "i"):
        scale = [*SCALES, rng.normal(size=50).round(6).tolist()][rng.integers(len(SCALES) + 1)]
        answers = pd.Series(rng.choice(scale, rows), frame.index)
        frame[name] = answers.mask(rng.random(rows) < rng.choice([0, 0.2, 0.7]))
    return frame if frame.count().sum() else random_table(seed + 1000)


def cells(frame):
    """Every answer under its labels, whatever the order and the types of the columns."""
    return {
        (row, column): value
        for column in frame
        for row, value in frame[column].items()
        if not pd.isna(value)
    }


@pytest.mark.parametrize("seed", range(60))
def test_a_written_table_reads_back_unchanged(seed, tmp_path):
    frame, path = random_table(seed), tmp_path / "table.csv"
    write_table(frame, path)
    back = read(path, id="id").to_frame()
    assert (list(back.index), list(back.columns)) == (list(frame.index), list(frame.columns))
    assert cells(back) == cells(frame)


@pytest.mark.parametrize("seed", range(60))
def test_any_separator_and_decimal_mark_reads_back_without_ids(seed, tmp_path):
    frame, path = random_table(seed).reset_index(drop=True), tmp_path / "table.txt"
    separator, decimal = [(",", "."), (";", ","), ("\t", "."), ("|", ".")][seed % 4]
    frame = frame.assign(last=1)
    frame.to_csv(path, sep=separator, decimal=decimal, index=seed % 3 == 0)
    back = read(path).to_frame()
    assert (back.shape, cells(back)) == (frame.shape, cells(frame))


@pytest.mark.parametrize("seed", range(30))
def test_order_and_shape_change_no_label(seed, tmp_path):
    frame, path = random_table(seed), tmp_path / "table.csv"
    original = read(frame)
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    write_table(shuffled, path)
    wide = read(path, id="id")
    long = shuffled.astype(object).reset_index().melt("id").sample(frac=1, random_state=seed)
    write_table(long, path, index=False)
    for other in (wide, read(path)):
        assert other.categories == original.categories
        aligned = other.to_frame().loc[frame.index, frame.columns]
        assert_frame_equal(aligned, original.to_frame(), check_index_type=False)


@pytest.mark.parametrize("order", ["by respondent", "by item", "shuffled"])
@pytest.mark.parametrize(("prefix", "slots"), [("student ", 64), ("student ", 512), ("s", 512)])
def test_long_files_of_many_chunks(order, prefix, slots, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CELLS", 1)  # chunks of 1,000 rows
    monkeypatch.setattr(labels, "_MOST_SLOTS", slots)  # labels must compete for slots
    rng = np.random.default_rng(1)
    ids = [f"{n:03}" if n < 200 else f"{prefix}{n}" for n in range(400)]
    wide = pd.DataFrame(rng.normal(size=(400, 12)), ids).add_prefix("a long item name ")
    long = wide.stack().rename_axis(["id", "item"]).rename("resp").reset_index()
    if order != "by respondent":
        long = (
            long.sort_values("item") if order == "by item" else long.sample(frac=1, random_state=1)
        )
    long.to_csv(tmp_path / "long.csv", index=False)
    responses = read(tmp_path / "long.csv")
    assert_array_equal(responses.respondents, long["id"].unique())
    assert responses.values.has_canonical_format
    assert_allclose(responses.to_frame().loc[ids, wide.columns], wide, rtol=1e-12)


def test_written_text_is_never_a_formula_and_numbers_are_untouched(tmp_path):
    frame = pd.DataFrame(
        {"=1+1": [-1.5, 2], "mixed": ["@SUM(A1)", -3], "kind": pd.Categorical(["\t=x", "é"])},
        index=pd.MultiIndex.from_tuples([("+a", -1), ("b", 2)], names=["-who", "n"]),
    )
    before = frame.copy()
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["\ufeff'-who", "n", "'=1+1", "mixed", "kind"],
            ["'+a", "-1", "-1.5", "'@SUM(A1)", "'\t=x"],
            ["b", "2", "2.0", "-3", "é"],
        ]
    assert_frame_equal(frame, before)


def test_a_table_that_cannot_be_written_whole_leaves_the_earlier_one(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:2])
        raise OSError("No space left on device")

    write_table(pd.DataFrame({"a": [1]}), path := tmp_path / "out.csv")
    earlier = path.read_bytes()
    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_table(pd.DataFrame({"b": [2]}), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]
