"""Every analysis, plot and the report works for every kind of model, or says why it cannot."""

from dataclasses import replace

import lsirm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from lsirm import Model, analysis, plot

pytestmark = [
    pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning", "ignore::lsirm.DataWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

RESPONDENTS = 120
ITEMS = [f"item{k + 1}" for k in range(8)]
FAMILIES = ["binary", "3pl", "4pl", "graded", "partial_credit", "nominal", "continuous", "binary"]
Q = pd.DataFrame(np.eye(2, dtype=int).repeat(4, axis=0), ITEMS, ["verbal", "spatial"])
HALVES = {"first": ITEMS[:4], "second": ITEMS[4:]}
SCHOOLS = pd.Series(np.arange(RESPONDENTS) % 2)

NEED_A_MAP = {
    "item_distances": analysis.item_distances,
    "respondent_distances": lambda f: analysis.respondent_distances(f, [0, 1]),
    "item_regions": analysis.item_regions,
    "cosine_similarity": lambda f: analysis.cosine_similarity(f, HALVES),
    "profiles": lambda f: analysis.profiles(f, HALVES),
    "favoured_items": lambda f: analysis.favoured_items(f, SCHOOLS),
    "rotate": lambda f: analysis.rotate(f).items,
    "match": lambda f: analysis.match(f, f).gaps,
    "plot.interaction_map": lambda f: plot.interaction_map(f, HALVES, regions=0.9, highlight=[2]),
}
NEED_SUCCESS = {
    "log_odds": analysis.log_odds,
    "classification": lambda f: analysis.classification(f).calibration,
}
NEED_SCORES = {
    "predictive_checks": lambda f: analysis.predictive_checks(f).summary,
    "item_fit": lambda f: analysis.item_fit(f).iloc[:7],
    "person_fit": lambda f: analysis.person_fit(f).iloc[1:],
    "plot.ability_by_score": plot.ability_by_score,
}
ALWAYS = {
    "respondent_groups": lambda f: analysis.respondent_groups(f, SCHOOLS),
    "plot.easiness": plot.easiness,
    "plot.item_curves": lambda f: plot.item_curves(f, ITEMS[4:7]),
    "plot.traces": plot.traces,
}
CASES = {
    "mixed": (Model(family=dict(zip(ITEMS, FAMILIES, strict=True))), {}),
    "graded_strip": (Model(dims=1, family="graded", geometry="manhattan"), {}),
    "continuous": (Model(dims=3, family="continuous", geometry="inner_product"), NEED_SUCCESS),
    "two_traits": (Model(dims=0, q=Q, family="partial_credit"), NEED_A_MAP),
    "keyless": (Model(dims=0, family="nominal"), NEED_A_MAP | NEED_SUCCESS | NEED_SCORES),
    "mml": (Model(dims=0), NEED_A_MAP),
    "gaps": (Model(), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_everything_works_or_says_why_not(case, tmp_path):
    model, refused = CASES[case]
    responses, _ = lsirm.simulate(model, RESPONDENTS, ITEMS, seed=2, missing=0.1)
    if case == "keyless":
        responses = replace(responses, key={})
    if case == "gaps":  # an empty row, a constant item and an item that nobody answered
        responses.values[:, 6], responses.values[:, 7], responses.values[0] = 1, np.nan, np.nan
    options = {"method": "mml"} if case == "mml" else {"chains": 2, "draws": 50, "starts": 0}
    fit = lsirm.fit(responses, model, seed=1, threads=1, **options)
    for name, call in (NEED_A_MAP | NEED_SUCCESS | NEED_SCORES | ALWAYS).items():
        if name in refused:
            with pytest.raises(analysis.NotApplicableError, match=r"no map|no scores|of success"):
                call(fit)
        elif isinstance(result := call(fit), pd.DataFrame):
            assert len(result), name
            assert np.isfinite(result.to_numpy(float)).all(), name
        else:
            assert result.figure.axes[0].has_data(), name
            plt.close(result.figure)
    if "item_fit" not in refused:
        assert analysis.predictive_checks(fit).passed
        assert analysis.item_fit(fit)["infit"].median() == pytest.approx(1, abs=0.15)
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("<canvas" in page) == bool(model.dims)
    assert ("have no scores" in page) == (case == "keyless")
