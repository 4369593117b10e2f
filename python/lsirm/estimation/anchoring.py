"""Calibrating a new form on an earlier fit's scale and map, through their common items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm._messages import listing
from lsirm.data import Responses, linked_groups
from lsirm.model import Design, Model
from lsirm.model.covariates import with_covariates
from lsirm.model.design import Anchor
from lsirm.model.markers import rescale_traits, shift_traits
from lsirm.model.population import total_effects
from lsirm.results import Fit

_DRAWS_FOR_MEANS = 2000


def default_model(anchor: object) -> Model:
    """For a caller who gave none. Anything but a `Fit` is refused as an anchor."""
    if anchor is None:
        return Model()
    if not isinstance(anchor, Fit):
        raise ValueError(f"anchor is {anchor!r}. Give a Fit, such as one from lsirm.load.")
    return anchor.model


def responses_for(data: Any, covariates: Sequence[str], anchor: Fit | None) -> Responses:
    """Any data as `Responses`, unless they may need the recoding that the anchor's data had."""
    if not isinstance(anchor, Fit):
        return with_covariates(data, covariates)
    if anchor.responses.recoded:
        data = anchor.like_own_responses(data)
    return anchor.design.reversed_alike(with_covariates(data, covariates))


def anchor_from(earlier: Fit, model: Model, responses: Responses) -> Anchor:
    design = earlier.design
    shared = ("dims", "geometry", "link", "slope_rule", "traits", "markers")
    if differing := [
        name for name in shared if getattr(model, name) != getattr(design.model, name)
    ]:
        raise ValueError(
            f"An anchored model must match the earlier fit's. It differs in {listing(differing)}."
        )
    if not isinstance(model.gamma, str) and model.gamma != design.model.gamma:
        raise ValueError("An anchored fit keeps the earlier fit's gamma. Leave gamma out.")
    answered = set(responses.items[linked_groups(responses) >= 0])
    common = [int(k) for k in design.answered_items if design.items[k] in answered]
    if len(common) <= model.dims:  # fewer would leave the map free to turn or flip
        raise ValueError(
            f"The data share {len(common)} items with the earlier fit, by name and answered, and "
            f"anchoring needs at least {model.dims + 1}. Its items are {listing(design.items)}."
        )
    means, rows = earlier.values(_DRAWS_FOR_MEANS).mean(axis=0), design.slots.rows
    origin, unit = _sampling_scale(design, means)
    shift_traits(design, means, -origin)
    rescale_traits(design, means, 1 / unit)
    return Anchor(
        float(means[design.slots.gamma]),
        {design.items[k]: means[rows[k] : rows[k + 1]].tolist() for k in common},
        origin.tolist(),
        unit.tolist(),
        {design.items[k]: design.codings[k] for k in common},
    )


def _sampling_scale(design: Design, means: Doubles) -> tuple[Doubles, Doubles]:
    """The origin and unit of the markers' scale. The priors are meant for traits without them."""
    if design.anchor:
        return np.array(design.anchor.origin), np.array(design.anchor.unit)
    unit = np.ones(len(design.traits))
    for trait, item in design.traits.markers.items():
        fixed = design.model.slope_rule == "fixed"
        unit[trait] = design.codings[item].scale if fixed else means[design.slots.deviations[trait]]
    return total_effects(design, means) @ means[design.slots.regression[:, 0]], unit


def check_anchored(design: Design, earlier: Design) -> None:
    """Refuses common items that mean something else now, and traits that none of them measures."""
    names = list(design.anchor.rows) if design.anchor else []
    family = design.model.family
    here, there = (d.places(pd.Index(names)) for d in (design, earlier))
    changed = [
        name
        for name, new, old in zip(names, here, there, strict=True)
        if design.group_of(new).shape != earlier.group_of(old).shape
        or (family if isinstance(family, str) else family[name]) != earlier.codings[old].family
    ]
    if changed:
        raise ValueError(
            f"The common items {listing(changed)} have another family, other traits or other "
            "markers than in the earlier fit. Give them the same, or rename them."
        )
    measured = design.traits.loads[here, : len(design.traits)].any(axis=0)
    if not measured.all():
        raise ValueError(
            f"No common item measures {listing(np.array(design.traits.names)[~measured])}, so it "
            "cannot be put on the earlier scale. Add a common item for each trait."
        )
