import io
import warnings
from dataclasses import replace
from itertools import combinations

import lsirm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from lsirm import analysis, plot
from lsirm.plot import canvas
from matplotlib.collections import PolyCollection
from matplotlib.text import Text

pytestmark = pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")

ODD = ["$x_1$", "$\\nope{$", "_first", "<script>", "=1+1"]
ITEMS = [*ODD, *(f"question_{k}" for k in range(19))]
GROUPS = {"$\\nope{$": ITEMS[:8], "_hidden": ITEMS[8:]}
QUICK = {"chains": 2, "draws": 50, "starts": 0, "seed": 1, "threads": 1}
COMPARED = pd.DataFrame({"elpd_diff": [0, -9.0], "diff_se": [0, 3.0]}, ODD[:2])
PLOTS = {
    "interaction_map": lambda f, **k: plot.interaction_map(
        f, GROUPS, vectors=True, regions=0.5, **k
    ),
    "easiness": plot.easiness,
    "ability_by_score": plot.ability_by_score,
    "log_odds": lambda f, **k: plot.log_odds(f, GROUPS, **k),
    "item_curves": lambda f, **k: plot.item_curves(f, ODD[:2], **k),
    "profile": lambda f, **k: plot.profile(f, 3, GROUPS, **k),
    "predictive_checks": plot.predictive_checks,
    "item_fit": plot.item_fit,
    "roc": plot.roc,
    "calibration": plot.calibration,
    "similarity": lambda f, **k: plot.similarity(f, measure="together", **k),
    "model_comparison": lambda f, **k: plot.model_comparison(COMPARED, **k),
    "rasch_comparison": lambda f, **k: plot.rasch_comparison(
        analysis.compare_with_rasch(f, **QUICK), **k
    ),
    "loadings": lambda f, **k: plot.loadings(analysis.principal_components(f), GROUPS, **k),
    "traces": lambda f, **k: plot.traces(f, ["gamma", f"easiness[{ODD[1]}]"], **k),
    "ranks": lambda f, **k: plot.ranks(f, ["gamma"], **k),
}


@pytest.fixture(scope="module")
def fit():
    return lsirm.fit(lsirm.simulate(lsirm.Model(dims=3), 150, ITEMS, 1)[0], lsirm.Model(3), **QUICK)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("name", plot.__all__)
def test_each_plot_draws_where_told_and_changes_no_setting(fit, name):
    figure, ax = plt.subplots()
    settings = dict(plt.rcParams)
    assert PLOTS[name](fit, ax=ax).figure is figure
    figure.savefig(io.BytesIO(), dpi=30)  # this fails if a name is read as mathematics
    assert any(axes.has_data() for axes in [ax, *ax.child_axes])
    assert plt.get_fignums() == [figure.number]
    assert dict(plt.rcParams) == settings


def test_names_are_shown_as_typed(fit):
    ax = plot.interaction_map(fit, GROUPS)
    ax.figure.draw_without_rendering()
    shown = {t.get_text() for t in ax.findobj(Text) if t.get_visible() and not t.get_parse_math()}
    assert {*ITEMS, *GROUPS} <= shown


def test_labels_never_collide_even_after_resizing(fit):
    huddled = replace(fit, items=fit.items.assign(x1=fit.items["x1"] / 4, x2=fit.items["x2"] / 4))
    ax = plot.interaction_map(huddled)
    for size in (8, 4):
        ax.figure.set_size_inches(size, size)
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
        assert len(boxes) > 12
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_the_map_shows_the_chosen_axes_at_one_scale(fit):
    ax = plot.interaction_map(fit, axes=(3, 1))
    np.testing.assert_allclose(ax.collections[0].get_offsets(), fit.respondents[["x3", "x1"]])
    np.testing.assert_allclose(ax.collections[1].get_offsets(), fit.items[["x3", "x1"]])
    assert ax.get_aspect() == 1


def test_many_respondents_become_a_density(fit):
    crowd = replace(fit, respondents=pd.concat([fit.respondents] * 40, ignore_index=True))
    density = plot.interaction_map(crowd, colour_by=np.arange(6000) % 2).collections[0]
    assert isinstance(density, PolyCollection)
    assert density.get_array().sum() == 6000


def test_an_item_curve_at_the_item_has_no_distance_in_it(fit):
    average, at_item = plot.item_curves(fit, ["=1+1"]).axes[0].lines
    logits = at_item.get_xdata() + fit.draws["easiness"].sel(item="=1+1").values.reshape(-1, 1)
    np.testing.assert_allclose(at_item.get_ydata(), (1 / (1 + np.exp(-logits))).mean(0), atol=1e-3)
    assert (average.get_ydata() < at_item.get_ydata()).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: plot.interaction_map(f, vectors=True), "groups"),
        (lambda f: plot.interaction_map(f, colour_by=np.arange(150).astype(str)), "150 groups"),
        (lambda f: plot.traces(f, ["delta"]), "Choose from gamma"),
        (lambda f: plot.predictive_checks(f, "all"), "Choose from"),
        (lambda f: plot.traces(f, ax=plt.subplots(2)[1]), "6 panels"),
    ],
)
def test_bad_requests_name_the_cause(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)


def test_names_fall_back_on_an_installed_font_that_has_their_script(monkeypatch, caplog):
    def draw():
        table = COMPARED.set_axis(["plain", "\N{MATHEMATICAL SCRIPT CAPITAL A}"])
        plot.model_comparison(table)
        plt.gcf().savefig(io.BytesIO())

    monkeypatch.setattr(canvas, "_FALLBACK_FONTS", ())
    with pytest.warns(UserWarning, match="missing from"):
        draw()
    # matplotlib comes with no CJK font, but its STIX has letters that its default lacks.
    monkeypatch.setattr(canvas, "_FALLBACK_FONTS", ("Not Installed", "STIXGeneral"))
    with warnings.catch_warnings(action="error"):
        draw()
    assert "Not Installed" not in caplog.text
