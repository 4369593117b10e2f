"""Marker items, as a change of scale applied to each draw.

Traits are sampled standardised, which mixes far better than leaning on one item. Dividing by the
marker's slope afterwards gives the same model in the marker's units.
"""

from __future__ import annotations

import numpy as np

from lsirm._arrays import Doubles
from lsirm.model.design import Design


def rescale_traits(design: Design, values: Doubles, unit: Doubles) -> None:
    """Changes `values` in place, so that traits multiplied by `unit` make the same predictions."""
    slots, sign = design.slots, np.sign(unit)
    products = [
        unit[..., [first]] * unit[..., [second]] for first, second in design.traits.products
    ]
    term_units = np.concatenate([unit, *products], axis=-1)
    for group in slots.groups:
        values[..., group.slopes] /= term_units[..., None, None, list(group.shape.terms)]
    values[..., slots.deviations] *= np.abs(unit)
    values[..., slots.partials] *= sign[..., :, None] * sign[..., None, :]
    values[..., slots.paths] *= unit[..., :, None] / unit[..., None, :]
    values[..., slots.regression] *= unit[..., :, None]


def shift_traits(design: Design, values: Doubles, shift: Doubles) -> None:
    """Changes `values` in place, so that traits plus `shift` make the same predictions."""
    if not shift.any():
        return
    slots = design.slots
    for group in slots.groups:
        shifts = shift[..., None, None, list(group.shape.terms)]
        values[..., group.intercepts] -= (values[..., group.slopes] * shifts).sum(axis=-1)
    passed_on = (values[..., slots.paths] * shift[..., None, :]).sum(axis=-1)
    values[..., slots.regression[:, 0]] += shift - passed_on


def apply_markers(design: Design, values: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The values on the markers' scale, and how traits get there: origin + unit * trait."""
    unit = np.ones((*values.shape[:-1], len(design.traits)))
    origin = np.zeros_like(unit)
    if not design.traits.markers:
        return values, origin, unit
    if design.anchor:  # the earlier fit's markers set the scale
        origin[:], unit[:] = design.anchor.origin, design.anchor.unit
    for trait, item in () if design.anchor else design.traits.markers.items():
        group, coding = design.group_of(item), design.codings[item]
        row = np.searchsorted(group.items, item)
        slope = values[..., group.slopes[row, 0, group.shape.terms.index(trait)]]
        unit[..., trait] = slope * coding.scale
        if design.model.marker_means:
            intercept = values[..., group.intercepts[row, 0]]
            origin[..., trait] = coding.centre + coding.scale * intercept
    values = values.copy()
    rescale_traits(design, values, unit)
    shift_traits(design, values, origin)
    return values, origin, unit
