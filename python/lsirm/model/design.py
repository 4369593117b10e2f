"""A model made concrete for given items: everything that a fit freezes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles, Floats, Integers
from lsirm._messages import listing
from lsirm._native import core
from lsirm.data import Responses
from lsirm.data.responses import Ends
from lsirm.model.blueprint import Blueprint
from lsirm.model.choosing import choose_coding
from lsirm.model.coding import Coded, ItemCoding, common_unit, encode
from lsirm.model.covariates import Column, choose_columns, covariate_matrix
from lsirm.model.definition import Model
from lsirm.model.families import FAMILIES
from lsirm.model.reversal import reversed_alike
from lsirm.model.slots import Group, Slots
from lsirm.model.traits import Traits, arrange_traits


@dataclass(frozen=True)
class Anchor:
    """What an earlier fit fixes in a new one."""

    gamma: float
    rows: Mapping[str, Sequence[float]]  # the values of the common items, as they are sampled
    origin: Sequence[float]  # from there to the earlier fit's markers: origin + unit * trait
    unit: Sequence[float]
    codings: Mapping[str, ItemCoding] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, eq=False)
class Design:
    model: Model
    items: Sequence[str]
    codings: Sequence[ItemCoding]
    columns: Sequence[Column] = ()
    unanswered: Sequence[str] = ()
    anchor: Anchor | None = None
    reversed: Mapping[str, Ends | None] = field(default_factory=dict)

    @classmethod
    def for_data(
        cls,
        model: Model,
        responses: Responses,
        anchor: Anchor | None = None,
        whole: Design | None = None,
    ) -> tuple[Design, Coded]:
        """`whole` is the design of the data that these are a part of, whose choices hold."""
        items = responses.items.tolist()
        shares = model.dims > 0 or model.slope_rule == "fixed"
        anchor = whole.anchor if whole else anchor
        frozen = anchor.codings if anchor else {}
        codings = whole.codings if whole else choose_coding(responses, model.family, frozen, shares)
        coded = encode(responses, codings)
        unanswered = responses.items[coded.counts.sum(axis=1) == 0].tolist()
        if len(unanswered) == len(items):
            raise ValueError("There are no data: every answer is missing.")
        columns = whole.columns if whole else choose_columns(responses, model.covariates)
        design = cls(model, items, codings, columns, unanswered, anchor, responses.reversed)
        keyless = [
            i for i, c in zip(items, codings, strict=True) if c.key is None and is_nominal(c)
        ]
        if model.dims and keyless:
            raise ValueError(
                f"The map acts on the keyed category of a nominal item, and {listing(keyless)} "
                "have no key. Give one with read(key=..., score=False), or use dims=0."
            )
        return design, coded

    @cached_property
    def traits(self) -> Traits:
        model = self.model
        if self.unit != 1 and model.slope_rule == "fixed" and not model.markers:
            model = replace(model, markers=True)  # so that the slopes are 1 in the scores' unit
        traits = arrange_traits(model, self.items, set(self.unanswered))
        if nominal := [
            self.items[k] for k in traits.markers.values() if is_nominal(self.codings[k])
        ]:
            raise ValueError(
                f"A nominal item has no single slope, so {listing(nominal)} cannot be a marker. "
                "Name other markers, or leave the traits standardised."
            )
        return traits

    @property
    def width(self) -> int:
        """How many numbers describe a respondent: a position, then traits."""
        return self.model.dims + len(self.traits)

    @cached_property
    def unit(self) -> float:
        """What a predictor of 1 in the core is for users."""
        return common_unit(self.codings) or 1.0

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.model, self.codings, self.traits, len(self.columns))

    @cached_property
    def blueprint(self) -> Blueprint:
        held: dict[int, float] = {}
        if not isinstance(self.model.gamma, str):
            held[self.slots.gamma] = self.model.gamma / self.unit
        if self.anchor:
            held[self.slots.gamma] = self.anchor.gamma
            for index, item in enumerate(self.items):
                held.update(enumerate(self.anchor.rows.get(item, ()), self.slots.rows[index]))
        return Blueprint(self.model, self.traits, self.columns, self.slots, held)

    @cached_property
    def compiled(self) -> core.Model:
        return core.Model(self.blueprint)

    @cached_property
    def answered_items(self) -> Integers:
        return np.flatnonzero(~np.isin(self.items, self.unanswered))

    def group_of(self, item: int) -> Group:
        return self.slots.groups[int(self.slots.item_shapes[item])]

    def places(self, items: pd.Index) -> Integers:
        """Where these items lie among the design's."""
        places = pd.Index(self.items).get_indexer(items)
        if len(unknown := items[places < 0]):
            raise ValueError(
                f"The fit has no item named {listing(map(repr, unknown))}. Items are matched by "
                f"name, and its items are {listing(self.items)}. Rename or leave out the others."
            )
        return places

    def reversed_alike(self, responses: Responses) -> Responses:
        """New responses, with the items that they reverse turned on this design's scales."""
        codings = dict(zip(self.items, self.codings, strict=True))
        return reversed_alike(responses, self.reversed, codings)

    def encode(self, responses: Responses) -> Coded:
        """Answers to any of the items, in any order, under the frozen categories."""
        codings = [self.codings[place] for place in self.places(responses.items)]
        return encode(self.reversed_alike(responses), codings)

    def problem(self, responses: Responses, coded: Coded | None = None) -> core.Problem:
        source = responses.values
        starts, columns = (
            (None, None) if isinstance(source, np.ndarray) else (source.indptr, source.indices)
        )
        return core.Problem(
            self.compiled,
            (coded or self.encode(responses)).values,
            starts,
            columns,
            self.places(responses.items),
            covariate_matrix(responses, self.columns),
        )

    def log_jacobians(self, responses: Responses) -> Doubles:
        """For each respondent, what turns a density of coded scores into one of raw scores."""
        logs = -np.log([self.codings[place].scale for place in self.places(responses.items)])
        values = responses.values
        if not logs.any():
            return np.zeros(len(responses))
        if isinstance(values, np.ndarray):
            return np.asarray(~np.isnan(values) @ logs)
        rows = np.repeat(np.arange(len(responses)), responses.answered)
        return np.asarray(np.bincount(rows, logs[values.indices], len(responses)), np.float64)

    def start(self, counts: Integers) -> Doubles:
        """Values that roughly match each item's frequencies, as if there were no map."""
        values, free = self.blueprint.fixed.copy(), self.blueprint.kinds >= 0
        for group in self.slots.groups:
            shape = group.shape
            order = sorted(range(shape.categories), key=lambda c: c != shape.reference)
            logits = FAMILIES[shape.family].start(
                counts[group.items][:, order].astype(np.float64) + 0.5
            )
            values[group.intercepts] = logits * (1.2 if shape.link == "logit" else 0.7)
            if shape.nominal:
                values[group.slopes] = -0.5
            elif self.blueprint.exploratory:
                values[group.slopes[:, :, 1:]] = 0
        return np.where(free, values, self.blueprint.fixed)

    def predict(self, values: Doubles, respondents: Floats) -> tuple[Floats, Floats]:
        """Predictors without intercepts (items x respondents), and the probability of each
        category (items x categories x respondents). `respondents` holds positions, then traits."""
        categories = max(group.shape.categories for group in self.slots.groups)
        return self.compiled.predict(values, respondents, categories)

    def to_dict(self) -> dict[str, Any]:
        anchor = self.anchor and {k: v for k, v in vars(self.anchor).items() if k != "codings"}
        return {
            "model": self.model.to_dict(),
            "items": list(self.items),
            "codings": [vars(coding) for coding in self.codings],
            "columns": [asdict(column) for column in self.columns],
            "unanswered": list(self.unanswered),
            "anchor": anchor,
        } | ({"reversed": dict(self.reversed)} if self.reversed else {})

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Design:
        return cls(
            Model.from_dict(settings["model"]),
            settings["items"],
            [
                ItemCoding(**{**c, "categories": tuple(c["categories"])})
                for c in settings["codings"]
            ],
            [Column(**column) for column in settings["columns"]],
            settings["unanswered"],
            settings["anchor"] and Anchor(**settings["anchor"]),
            {item: ends and tuple(ends) for item, ends in settings.get("reversed", {}).items()},
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Design.from_dict, (self.to_dict(),)  # the compiled model is rebuilt on demand


def is_nominal(coding: ItemCoding) -> bool:
    return FAMILIES[coding.family].answers == "unordered"
