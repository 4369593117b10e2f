"""Real files, as their authors saved them."""

import numpy as np
import pandas as pd
import pytest
from lsirm.data import read, read_q
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal


@pytest.mark.parametrize(
    ("raw", "tidy"),
    [
        ("drv.txt", "drv.csv"),
        ("TDRI.csv.gz", "tdri.csv"),
        ("grade_9_10.RData", "templin.csv"),
        ("spm_ls_long.csv", "spm_ls.csv"),
        ("../pisa2012_us_math.csv", "pisa2012_us_math.csv"),
    ],
)
def test_raw_files_equal_their_tidy_forms(data_folder, raw, tidy):
    responses, expected = read(data_folder / "raw" / raw), pd.read_csv(data_folder / tidy)
    assert_array_equal(responses, expected)
    assert raw == "drv.txt" or list(responses.items) == list(expected.columns)


@pytest.mark.parametrize(
    ("raw", "options", "shape", "total"),
    [
        ("gss2000.dat", {}, (2943, 10), 19_288),
        ("HADS.sav", {"items": "HADS*"}, (502, 7), 4_774),
        ("Raw dade.xlsx", {"id": "Participants ID"}, (897, 55), 198_410),
        ("pie.csv", {}, (1012, 20), 8_418),
    ],
)
def test_raw_files_have_their_known_sums(data_folder, raw, options, shape, total):
    responses = read(data_folder / "raw" / raw, **options)
    assert (responses.shape, np.nansum(np.asarray(responses))) == (shape, total)


def test_ids_stay_as_typed(data_folder):
    path = data_folder / "raw" / "pie.csv"
    assert_array_equal(read(path).respondents, pd.read_csv(path, dtype=str)["student"].unique())


def test_the_q_matrix_comes_with_an_r_list(data_folder):
    path = data_folder / "raw" / "grade_9_10.RData"
    expected = pd.read_csv(data_folder / "templin_qmatrix.csv", index_col=0)
    assert_frame_equal(read(path).q, expected)
    assert_frame_equal(read_q(path), expected)
    assert list(read(path, id="id").covariates.columns) == ["courseNameCombo"]


def test_fixed_width_choices_are_scored(data_folder):
    columns = {"id": (1, 5), "item": (12, 23, 1)}
    path = data_folder / "raw" / "ex1.dat"
    values = read(path, columns=columns, key="acddbcebbacc", missing="M").values
    assert (values.shape, np.nansum(values), np.isnan(values).sum()) == ((1000, 12), 8_428, 140)


def test_a_key_and_covariates_from_files(data_folder):
    raw, key = data_folder / "sat12_raw.csv", data_folder / "sat12_key.csv"
    right = pd.read_csv(raw) == pd.read_csv(key)["key"].to_numpy()
    assert_array_equal(read(raw, key=str(key)).values == 1, right)
    persons = data_folder / "verbal_aggression_persons.csv"
    responses = read(data_folder / "verbal_aggression.csv", covariates=str(persons))
    assert_frame_equal(responses.covariates, pd.read_csv(persons))
