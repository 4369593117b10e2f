"""Mistakes that would otherwise end in a plausible but wrong fit."""

import lsirm
import numpy as np
import pandas as pd
import pytest
from lsirm import Model

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

QUICK = {"chains": 1, "draws": 40, "seed": 1, "threads": 1}
RASCH, GRADED, CONTINUOUS = (Model(dims=0, family=f) for f in ("binary", "graded", "continuous"))


def answers(model):
    return lsirm.simulate(model, 80, 5, seed=1)[0].to_frame()


@pytest.mark.parametrize("model", [GRADED, CONTINUOUS])
def test_an_id_column_is_no_item(model):
    frame = answers(model).assign(pupil=np.delete(np.arange(81), 7))
    with pytest.raises(ValueError, match=r"looks like an id.*id='pupil'"):
        lsirm.fit(frame, model, **QUICK)


def test_sorted_scores_are_no_ids():
    frame = (1e6 * answers(CONTINUOUS)).round().sort_values("item1", ignore_index=True)
    assert len(lsirm.fit(frame, CONTINUOUS, **QUICK).items) == 5


@pytest.mark.parametrize(("model", "code"), [(CONTINUOUS, -999), (CONTINUOUS, 999), (GRADED, 99)])
def test_a_missing_code_among_fractions_is_no_answer(model, code):
    frame = answers(model) / 2
    frame.iloc[4, 1] = code
    with pytest.raises(ValueError, match=rf"'item2' has {code} in row 5.*missing=\[{code}\]"):
        lsirm.fit(frame, model, **QUICK)


def test_a_high_score_is_no_missing_code():
    frame = answers(CONTINUOUS).assign(item2=np.linspace(999, 100, 80))
    assert lsirm.fit(frame, CONTINUOUS, **QUICK).items["answered"]["item2"] == 80


def test_every_entry_point_asks_for_the_anchors_recoding():
    frame = answers(RASCH)
    anchor = lsirm.fit(lsirm.read(frame, reverse=["item1"]), RASCH, **QUICK)
    with pytest.raises(ValueError, match="read with reverse="):
        lsirm.fit(frame, anchor=anchor, **QUICK)
    with pytest.raises(ValueError, match="read with reverse="):
        lsirm.compare(frame, {"rasch": RASCH}, anchor=anchor, **QUICK)
    with pytest.warns(lsirm.DataWarning, match="read with reverse="):
        (failure,) = lsirm.fit_many([frame], anchor=anchor, **QUICK)
    assert isinstance(failure, lsirm.FitFailure)


def test_folds_keep_the_anchor():
    frame = answers(CONTINUOUS)
    anchor = lsirm.fit(frame, CONTINUOUS, **QUICK)
    later = frame.assign(item1=frame["item1"] + 5)  # which only free items can follow
    anchored = lsirm.fit(later, anchor=anchor, **QUICK)
    table = lsirm.compare(later, {"fit": anchored, "free": CONTINUOUS}, folds=2, **QUICK)
    by_option = lsirm.compare(later, {"model": CONTINUOUS}, folds=2, anchor=anchor, **QUICK)
    assert table["elpd_diff"]["fit"] < -100
    assert by_option["elpd"]["model"] == pytest.approx(table["elpd"]["fit"])


def test_compare_warns_of_the_data_once():
    models = {"rasch": RASCH, "2pl": Model(dims=0, slopes="positive")}
    with pytest.warns(lsirm.DataWarning, match="same answer to easy") as caught:
        lsirm.compare(answers(RASCH).assign(easy=1), models, **QUICK)
    assert [warning.category for warning in caught].count(lsirm.DataWarning) == 1


def test_dates_are_groups_of_a_covariate():
    frame = answers(RASCH).assign(day=pd.to_datetime(["2024-05-01", "2024-06-01"] * 40))
    fit = lsirm.fit(frame, Model(dims=0, regress_on=["day"]), **QUICK)
    assert "regression[day[2024-06-01]]" in fit.summary().index


@pytest.mark.parametrize("settings", [{"model": 500}, {"missing": "some"}, {"seed": "one"}])
def test_simulate_names_a_bad_argument(settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))} is"):
        lsirm.simulate(**settings)


def ratings():
    """On a scale from 1 to 4, and a batch of them in which nobody chose 4."""
    frame = lsirm.simulate(GRADED, 200, 5, seed=1)[0].to_frame() + 1
    return frame, frame[frame.max(axis=1) == 3]


@pytest.mark.parametrize(
    ("model", "fitted", "scored"),
    [
        (GRADED, {}, {}),
        (GRADED, {"categories": [1, 2, 3, 4]}, {}),
        (GRADED, {}, {"categories": [1, 2, 3]}),
        (CONTINUOUS, {}, {}),
    ],
)
def test_a_batch_is_reversed_on_the_scale_of_the_fit(model, fitted, scored, tmp_path):
    frame, batch = ratings()
    lsirm.fit(lsirm.read(frame, reverse="item2", **fitted), model, **QUICK).save(tmp_path / "f.nc")
    fit = lsirm.load(tmp_path / "f.nc")
    expected = fit.score(lsirm.read(batch.assign(item2=5 - batch["item2"])))
    long = batch.reset_index(names="id").melt("id", var_name="item")
    for source in (batch, long):
        found = fit.score(lsirm.read(source, reverse="item2", **scored))
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Categories with fewer")
def test_an_anchored_form_is_reversed_on_the_scale_of_the_anchor():
    frame, batch = ratings()
    anchor = lsirm.fit(lsirm.read(frame, reverse="item2"), GRADED, **QUICK)
    linked = lsirm.fit(lsirm.read(batch, reverse="item2"), anchor=anchor, **QUICK)
    np.testing.assert_array_equal(linked.responses.to_frame()["item2"], 5 - batch["item2"])
    assert linked.design.reversed == {"item2": (1, 4)}


def test_a_batch_too_narrow_to_reverse_needs_the_ends_of_its_scale():
    frame, batch = ratings()
    fit = lsirm.fit(frame.assign(item2=5 - frame["item2"]), GRADED, **QUICK)
    with pytest.raises(ValueError, match=r"'item2' was reversed on a scale from 1 to 3.*1 to 4"):
        fit.score(lsirm.read(batch, reverse="item2"))
    expected = fit.score(batch.assign(item2=5 - batch["item2"]))
    np.testing.assert_allclose(fit.score(lsirm.read(batch, reverse={"item2": (1, 4)})), expected)


def test_a_batch_of_words_is_not_reversed_on_fewer_categories():
    words = ["never", "seldom", "often", "always"]
    frame, batch = (part.map(lambda code: words[int(code) - 1]) for part in ratings())
    fit = lsirm.fit(lsirm.read(frame, categories=words, reverse="item2"), GRADED, **QUICK)
    with pytest.raises(ValueError, match=r"'item2' was reversed on never, seldom, often, but"):
        fit.score(lsirm.read(batch.astype(pd.CategoricalDtype(words[:3], True)), reverse="item2"))
    scores = fit.score(lsirm.read(batch, categories=words, reverse="item2"))
    np.testing.assert_allclose(scores, fit.score(fit.responses).loc[batch.index], atol=1e-5)


def test_a_stray_answer_to_a_reversed_item_is_named_as_it_was_given():
    frame, batch = ratings()
    fit = lsirm.fit(lsirm.read(frame, reverse="item2"), GRADED, **QUICK)
    with pytest.raises(ValueError, match=r"'item2' has 9 in row 1.*missing=\[9\]"):
        fit.score(lsirm.read(batch[["item2"]][:1] * 0 + 9, reverse="item2"))


@pytest.mark.parametrize("levels", [[2, 3, 1], [2.0, 3.0, 1.0], ["2", "3", "1"]])
@pytest.mark.parametrize("long", [False, True])
def test_a_categorical_covariate_is_groups_whatever_its_labels(levels, long, tmp_path):
    frame = answers(RASCH).assign(school=pd.Categorical.from_codes(np.arange(80) % 3, levels))
    source = frame.reset_index(names="id").melt(["id", "school"], var_name="item")
    data = lsirm.read(source if long else frame, covariates="school")
    lsirm.fit(data, Model(dims=0, regress_on=["school"]), **QUICK).save(tmp_path / "fit.nc")
    fit = lsirm.load(tmp_path / "fit.nc")
    assert [column.label for column in fit.design.columns] == ["school[3]", "school[1]"]
    np.testing.assert_allclose(fit.score(frame.astype({"school": int})), fit.score(fit.responses))


@pytest.mark.parametrize("stray", ["about 30", "1 200"])
def test_a_stray_text_does_not_turn_a_number_into_groups(stray):
    frame = answers(RASCH).assign(age=[stray, *(str(20 + k % 30) for k in range(79))])
    with pytest.raises(ValueError, match=f"'age' mixes numbers with text, such as '{stray}'"):
        lsirm.fit(frame, Model(dims=0, regress_on=["age"]), **QUICK)


@pytest.mark.parametrize("groups", [["0", "1", "2", "3+"], [f"{k:02}" for k in range(1, 21)]])
def test_groups_may_look_like_numbers(groups):
    frame = answers(RASCH).assign(group=np.resize(groups, 80))
    fit = lsirm.fit(frame, Model(dims=0, regress_on=["group"]), **QUICK)
    assert [column.level for column in fit.design.columns] == groups[1:]
