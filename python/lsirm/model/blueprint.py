"""Which slots are free, under which priors: the model as the core receives it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lsirm._arrays import Booleans, Doubles
from lsirm.model.covariates import Column
from lsirm.model.definition import GEOMETRIES, Model
from lsirm.model.families import FAMILIES
from lsirm.model.priors import Kind
from lsirm.model.slots import Group, Slots
from lsirm.model.traits import Traits


class Blueprint:
    """Its public attributes are those that cpp/bindings/problem.cpp reads.

    `held` fixes slots at given values. Items among them are anchors, which free the traits' scale.
    """

    def __init__(
        self,
        model: Model,
        traits: Traits,
        columns: Sequence[Column],
        slots: Slots,
        held: Mapping[int, float],
    ) -> None:
        priors, anchors = model.priors, np.isin(slots.rows[:-1], list(held))
        self.geometry = GEOMETRIES.index(model.geometry)
        self.dims, self.traits, self.covariates = model.dims, len(traits), 1 + len(columns)
        self.exploratory = model.has_factors and not anchors.any()
        self.position_deviation = priors.respondent_position
        self.products = traits.products
        self.shapes = [group.shape for group in slots.groups]
        self.item_shapes = slots.item_shapes.tolist()
        uses_spike = model.gamma == "spike_slab" and slots.gamma not in held
        self.spike = ((1 - priors.slab_probability) * uses_spike, *priors.spike)

        self._model, self._traits, self._slots = model, traits, slots
        self._tables: list[Doubles] = []
        self.fixed = np.zeros(slots.size)  # also a neutral start for the free slots
        self._free(slots.positions, Kind.NORMAL, (0, priors.item_position))
        for group in slots.groups:
            self._free_slopes(group)
            self._free_own(group)
        self.fixed[slots.gamma] = 1
        if model.dims:
            self._free(slots.gamma, Kind.GAMMA, priors.log_gamma)
        self._free_population(columns, np.asarray(traits.loads[anchors, : len(traits)].any(axis=0)))

        self.fixed[list(held)] = list(held.values())
        table = np.concatenate(self._tables)
        table = table[~np.isin(table[:, 0], list(held))]
        owner = np.searchsorted(slots.rows, table[:, 0], side="right")
        self.parameters = table[np.argsort(owner, kind="stable")]  # slot, kind, two numbers, base
        self.free_slots = self.parameters[:, 0].astype(np.int64)
        self.kinds = np.full(slots.size, -1)  # -1 for a fixed slot
        self.kinds[self.free_slots] = self.parameters[:, 1]

    def _free(
        self, slots: ArrayLike, kind: Kind, prior: Sequence[float], base: ArrayLike = -1
    ) -> None:
        columns = np.broadcast_arrays(np.ravel(slots), int(kind), *prior, np.ravel(base))
        self._tables.append(np.stack(columns, axis=1).astype(np.float64))

    def _free_slopes(self, group: Group) -> None:
        priors, rule, traits = self._model.priors, self._model.slope_rule, self._traits
        terms, shape = np.array(group.shape.terms, int), group.slopes.shape
        is_trait = terms < len(traits)
        self.fixed[group.slopes] = 0 if group.shape.nominal else is_trait
        if group.shape.nominal:
            self._free(group.slopes, Kind.NORMAL, priors.slope)
            return
        unit = is_trait & ((rule == "fixed") | np.isin(terms, np.flatnonzero(traits.too_few_items)))
        positive = np.broadcast_to(is_trait & (rule == "positive"), shape)
        self._free(group.slopes[~unit & positive], Kind.LOG_NORMAL, priors.log_slope)
        self._free(group.slopes[~unit & ~positive], Kind.NORMAL, priors.slope)

    def _free_own(self, group: Group) -> None:
        family, priors = FAMILIES[group.shape.family], self._model.priors
        intercepts = group.intercepts.T
        if family.decreasing_intercepts:
            # Gaps count outwards from the middle, where the data are.
            middle = len(intercepts) // 2
            self._free(intercepts[middle], Kind.NORMAL, priors.easiness)
            for k in reversed(range(middle)):
                self._free(intercepts[k], Kind.ABOVE, priors.easiness, intercepts[k + 1])
            for k in range(middle + 1, len(intercepts)):
                self._free(intercepts[k], Kind.BELOW, priors.easiness, intercepts[k - 1])
            self.fixed[group.intercepts] = middle - np.arange(len(intercepts))
        else:
            self._free(intercepts, Kind.NORMAL, priors.easiness)
        for extra, slots in zip(family.extras, group.extras.T, strict=True):
            self._free(slots, extra.kind, getattr(priors, extra.prior))
            self.fixed[slots] = extra.start

    def _free_population(self, columns: Sequence[Column], anchored: Booleans) -> None:
        model, traits, slots, priors = self._model, self._traits, self._slots, self._model.priors
        has_unit_slope = np.zeros(traits.loads.shape[1], bool)
        for group in slots.groups:
            if model.slope_rule == "fixed" and not group.shape.nominal:
                has_unit_slope[list(group.shape.terms)] = True
        scaled = (has_unit_slope[: len(traits)] & ~traits.too_few_items) | anchored
        self.fixed[slots.deviations] = 1
        self._free(slots.deviations[scaled], Kind.DEVIATION, priors.sigma_squared)
        self._free(slots.regression[anchored, 0], Kind.NORMAL, priors.regression)

        # These beta priors on partial correlations add up to the LKJ prior on the matrix.
        correlated = np.flatnonzero(traits.correlated)
        for rank, column in enumerate(correlated):
            shape = priors.correlation + (len(correlated) - 2 - rank) / 2
            self._free(
                slots.partials[correlated[rank + 1 :], column], Kind.CORRELATION, [shape] * 2
            )
        for index, name in enumerate(traits.names):
            causes = [traits.names.index(cause) for cause in (model.paths or {}).get(name, ())]
            self._free(slots.paths[index, causes], Kind.NORMAL, priors.regression)
            used = [
                1 + k for k, c in enumerate(columns) if c.covariate in model.covariates_of(name)
            ]
            self._free(slots.regression[index, used], Kind.NORMAL, priors.regression)
