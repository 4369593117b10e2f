"""The report: one page that needs no network."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lsirm import analysis
from lsirm._files import replacing
from lsirm._messages import listing
from lsirm.analysis import ItemGroups, NotApplicableError
from lsirm.analysis.posterior import sample
from lsirm.analysis.selection import Selection, group_items
from lsirm.plot.canvas import COLOURS
from lsirm.report.charts import check_chart
from lsirm.report.markup import Html, join, table, tag
from lsirm.report.notebook import overview
from lsirm.results import Fit

_MOST_RESPONDENTS = 200_000
_MOST_ITEMS = 20_000  # on the map
_MOST_ITEM_ROWS = 2000
_MOST_COSINE_GROUPS = 10
_WORST_PAIRS = 10
_CHECK_NAMES = {"items": "Item means", "sum_scores": "Sum scores", "item_pairs": "Item pairs"}


def write_report(
    fit: Fit,
    path: str | os.PathLike[str],
    *,
    title: str = "Latent space item response model",
    groups: Any = None,
    names: bool = True,
) -> Path:
    """Writes the verdict, the map, item groups, fit checks and the items to one HTML file.

    Args:
        fit: With or without a map. A part that does not apply says why.
        path: The file to write.
        title: The page's heading.
        groups: Item groups: `ItemGroups`, a mapping or a series. By default they are found.
        names: Whether the page holds respondents' labels, so that they can be searched. It never
            holds their answers or covariates.
    """
    with replacing(path) as draft:
        if fit.model.dims and groups is None:
            groups = analysis.item_groups(fit)
        chosen = None if groups is None else group_items(fit, groups)
        body = [
            tag("h1", title),
            _section("Verdict", lambda: overview(fit)),
            _section("Map", lambda: _map(fit, chosen, names)),
            _section("Item groups", lambda: _groups(fit, groups, chosen)),
            _section("Fit checks", lambda: _checks(fit)),
            _section("Items", lambda: _items(fit, groups, chosen)),
        ]
        head = tag(
            "head",
            Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
            tag("title", title),
            tag("style", _asset("page.css")),
        )
        page = tag("html", head, tag("body", tag("main", *body)), lang="en")
        draft.write_text(f"<!doctype html>\n{page}\n", encoding="utf-8")
    return Path(path)


def _asset(name: str) -> Html:
    return Html(files("lsirm.report").joinpath(name).read_text(encoding="utf-8"))


def _section(heading: str, content: Callable[[], Html]) -> Html:
    try:
        inside = content()
    except NotApplicableError as reason:
        inside = tag("p", reason)
    return tag("section", tag("h2", heading), inside, id=heading.lower().replace(" ", "-"))


def _map(fit: Fit, groups: Selection | None, names: bool) -> Html:
    if groups is None or not fit.model.dims:
        raise NotApplicableError("This model has no map: traits alone explain the answers.")
    axes, trait = fit.model.axes, fit.design.traits.names[0]
    present = np.flatnonzero(fit.respondents["answered"])
    people = fit.respondents.iloc[sample(present, _MOST_RESPONDENTS * 4 // max(4, len(axes) + 2))]
    shown = sample(fit.design.answered_items, _MOST_ITEMS)
    units = np.full(len(fit.items), -1)
    units[groups.places] = groups.units

    def columns(frame: pd.DataFrame, keys: list[str]) -> list[Any]:
        return list(frame[keys].to_numpy(float).round(2).T.tolist())

    data = {
        "colours": COLOURS,
        "groups": [str(label) for label in groups.labels],
        "trait": trait,
        "items": {
            "names": fit.items.index[shown].tolist(),
            "axes": columns(fit.items.iloc[shown], axes),
            "groups": units[shown].tolist(),
        },
        "respondents": {
            "names": [str(label) for label in people.index] if names else [],
            "axes": columns(people, axes),
            "trait": columns(people, [trait])[0],
        },
    }
    # With "<" escaped, no name can end the script element that holds it.
    payload = Html(
        json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")
    )
    near = "in the direction of" if fit.model.geometry == "inner_product" else "near"
    guide = (
        f"Coloured marks are items and grey dots are respondents. A respondent {near} an item "
        "scores higher on it than their ability alone predicts. The axes mean nothing by "
        "themselves, and a single respondent's position is much less sure than an item's. "
        "Point at a mark to see its name."
    )
    if len(axes) == 1:
        guide += " This map has one dimension, left to right. Height only keeps the marks apart."
    if len(people) < len(present) or len(shown) < len(fit.design.answered_items):
        guide += f" Shown: a random {len(people):,} respondents and {len(shown):,} items."
    pickers = [
        tag("label", f" {side} ", tag("select", *(tag("option", a) for a in axes), id=side))
        for side in ("across", "up")
        if len(axes) > 2
    ]
    return join(
        tag("p", guide),
        Html('<label>Find by name <input id="search" type="search" autocomplete="off"></label>'),
        *pickers,
        tag("p", id="found", aria_live="polite"),
        tag(
            "div", tag("canvas", role="img", aria_label="The map"), tag("div", id="tip"), id="plot"
        ),
        tag("p", id="legend"),
        tag("script", payload, type="application/json", id="data"),
        tag("script", _asset("map.js")),
    )


def _groups(fit: Fit, groups: Any, chosen: Selection | None) -> Html:
    if chosen is None:
        raise NotApplicableError("Item groups are found on a map, and this model has none.")
    if len(chosen) == 1:
        raise NotApplicableError("The items form no distinct groups.")
    members = [listing(fit.items.index[places], 40) for _, places in chosen]
    overall = pd.DataFrame(
        {"items": chosen.sizes, "members": members}, chosen.labels.rename("group")
    )
    guide = "These groups were given."
    if isinstance(groups, ItemGroups):
        overall.insert(
            1, "certainty", groups.table.groupby("group", observed=True)["probability"].mean()
        )
        guide = (
            "Items in a group lie together on the map: the same respondents do unexpectedly well "
            "on them. Look for what they share. Certainty is the mean probability that a member "
            f"belongs. {groups.note}"
        )
    parts = [tag("p", guide), table(overall)]
    if fit.model.dims and len(chosen) <= _MOST_COSINE_GROUPS:
        cosines = analysis.cosine_similarity(fit, groups).rename(columns={"mean": "cosine"})
        parts += [
            tag(
                "p",
                "A cosine near 1 means that two groups lie in the same direction and suit the same "
                "respondents; near -1, opposite ones. q05 and q95 bound a 90% interval.",
            ),
            table(cosines.rename_axis(["group", "other group"])),
        ]
    return join(*parts)


def _checks(fit: Fit) -> Html:
    checks = analysis.predictive_checks(fit)
    items, sums, pairs = checks.items, checks.sum_scores, checks.item_pairs
    charts = {
        "items": lambda: check_chart(items, items["mean"], "Replicated", "Observed", bars=False),
        "sum_scores": lambda: check_chart(sums, sums.index, "Sum score", "Respondents", bars=True),
        "item_pairs": lambda: check_chart(
            pairs, pairs["mean"], "Replicated correlation", "Observed correlation", bars=False
        ),
    }
    figures = []
    for name, row in checks.summary.to_dict("index").items():
        outcome = tag("b", f"{_CHECK_NAMES[str(name)]}: {'pass' if row['passed'] else 'fail'}")
        caption = tag(
            "figcaption",
            outcome,
            f" ({row['flagged']:,} of {row['compared']:,} flagged, p {row['p_value']:.2f})",
        )
        figures.append(tag("figure", caption, charts[str(name)]()))
    guide = (
        f"New answers were drawn from the fit for {checks.respondents:,} respondents, and compared "
        "with the real ones. Dots should follow the line or the bars. A check fails if it flags a "
        "point (a cross) as further off than chance allows, or if p, which judges all its points "
        "together, is below 0.01. Nearly any model gets item means right. Sum scores test the "
        f"spread of ability. Pairs, among {checks.paired_items:,} items, test for dependence that "
        "the model leaves out. With many respondents small gaps fail too, so look at their size."
    )
    parts = [tag("p", guide), tag("div", *figures, class_="charts")]
    if len(pairs) and not checks.summary["passed"]["item_pairs"]:
        worst = pairs[:_WORST_PAIRS][["observed", "mean", "z"]].rename(
            columns={"mean": "replicated"}
        )
        parts += [
            tag("p", "The pairs reproduced worst:"),
            table(worst.rename_axis(["item", "with"])),
        ]
    return join(*parts)


def _items(fit: Fit, groups: Any, chosen: Selection | None) -> Html:
    rows = fit.items.dropna(axis=1, how="all")
    guide = "Higher easiness means higher scores; a column ending in _sd is a posterior deviation."
    if isinstance(groups, ItemGroups):
        rows = groups.table.join(rows)
    elif chosen is not None:
        named = pd.Series(chosen.labels[chosen.units], rows.index[chosen.places], name="group")
        rows = named.reindex(rows.index).to_frame().join(rows)
    try:
        rows = rows.join(analysis.item_fit(fit)[["infit", "outfit"]])
        guide += " Infit and outfit are near 1 if an item fits, and above 1 if it is noisier."
    except NotApplicableError:
        pass  # the fit checks above give the reason
    if len(rows) > _MOST_ITEM_ROWS:
        guide += f" These are the first {_MOST_ITEM_ROWS:,} items; fit.items has them all."
    return join(tag("p", guide), tag("div", table(rows[:_MOST_ITEM_ROWS]), class_="scroll"))
