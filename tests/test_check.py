"""`check` points out what is planted, and keeps quiet about sound data."""

import json

import numpy as np
import pandas as pd
import pytest
from lsirm.data import check, read


@pytest.fixture
def binary():
    rng = np.random.default_rng(1)
    right = rng.logistic(size=(300, 12)) < rng.normal(size=(300, 1))
    return pd.DataFrame(right.astype(float)).add_prefix("q")


def found(data, **options):
    return {finding.kind: finding.items for finding in check(data, **options).findings}


def as_long(frame):
    return frame.rename_axis("id").reset_index().melt("id").dropna()


def test_sound_data(binary):
    binary.iloc[:30, 0] = np.nan
    report = check(read(binary))
    assert str(report).startswith("300 respondents and 12 items: 3,570 answers, 0.8% missing.")
    assert str(report).endswith("Nothing looks wrong.")
    plain = json.loads(json.dumps(report.to_dict()))
    assert plain["categories"]["q0"] == [0, 1]
    assert plain["missing_by_item"]["q0"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("scale", "code", "flagged"),
    [
        ((0, 1), 9, True),
        ((0, 1), -1, True),
        ((1, 5), 99, True),
        ((1, 5), 0, True),
        ((1, 7), 9, True),
        ((0, 4), 0, False),
        ((1, 9), 9, False),
        ((-3, 3), -1, False),
        ((10, 60), -999, True),
    ],
)
def test_missing_codes(scale, code, flagged):
    answers = np.random.default_rng(1).integers(scale[0], scale[1] + 1, (200, 6))
    answers[:4, 2] = code
    assert found(answers) == ({"likely_missing_code": ("item3",)} if flagged else {})
    assert (f"missing=[{code}]" in str(check(answers))) == flagged


def test_ids_and_covariates_left_in(binary):
    frame = binary.assign(
        code=np.arange(300) + 5000,
        years=np.arange(300) % 40 + 18,
        sex=np.arange(300) % 2,
        site=["north", "south"] * 150,
    )
    assert found(frame) == {"likely_id": ("code",), "likely_covariate": ("years", "sex", "site")}
    assert found(frame, id="code", covariates="years:site") == {}
    named = binary.assign(who=[f"p{n}" for n in range(300)])
    assert found(named) == {"likely_id": ("who",)}


def test_items_and_rows_without_information(binary):
    frame = binary.assign(easy=1.0, unseen=np.nan)
    frame.iloc[[4, 7]] = np.nan
    expected = {"constant_items": ("easy",), "unanswered_items": ("unseen",), "empty_rows": ()}
    assert found(frame) == expected
    assert json.loads(json.dumps(check(frame).to_dict()))["empty_rows"] == 2


def test_blanks_scored_as_wrong(binary):
    binary.iloc[:40] = 0
    assert found(binary) == found(as_long(binary)) == {"zero_rows": ()}


def test_a_hard_test_is_not_taken_for_blanks():
    rng = np.random.default_rng(1)
    right = rng.logistic(size=(5000, 10)) < rng.normal(-3, 1, (5000, 1))
    assert (right.sum(axis=1) == 0).mean() > 0.5
    assert found(right) == {}


def test_unlinked_booklets(binary):
    binary.iloc[:150, :8] = binary.iloc[150:, 8:] = np.nan
    expected = {"unlinked_groups": ("q8", "q9", "q10", "q11")}
    assert found(binary) == found(as_long(binary)) == expected
    assert "unlinked_groups" in found(binary.assign(id=range(300)))


def test_real_data(data_folder):
    for name in ("drv", "tdri", "bfi", "holzinger_swineford", "verbal_aggression"):
        assert found(data_folder / f"{name}.csv") == {}
    assert found(data_folder / "raw" / "Raw dade.xlsx") == {"likely_id": ("Participants ID",)}
    assert check(data_folder / "pisa2012_us_math.csv").empty_rows == 26
