"""Which items or respondents an analysis is about: some of them, or groups of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_list_like

from lsirm._arrays import Doubles, Integers
from lsirm._messages import listing
from lsirm.results import Fit

if TYPE_CHECKING:
    from scipy.sparse import csc_array


@dataclass(frozen=True, eq=False)
class Selection:
    """Units, each of which is one member or a group of members."""

    labels: pd.Index  # of the units
    places: Integers  # each member's place in the fit
    units: Integers  # each member's unit
    grouped: bool

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[tuple[Any, Integers]]:
        """Each unit's label, and its members' places."""
        ordered = self.places[np.argsort(self.units, kind="stable")]
        return zip(self.labels, np.split(ordered, self.sizes.cumsum()[:-1]), strict=True)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.units, minlength=len(self))

    @cached_property
    def weights(self) -> csc_array[np.float64]:
        """Units x members; multiplying by it averages each unit's members."""
        from scipy.sparse import csc_array

        members = np.arange(len(self.places))
        return csc_array((1 / self.sizes[self.units], (self.units, members)))

    def centres(self, draws: NDArray[Any], part: slice = slice(None)) -> Doubles:
        """From draws x members x anything to draws x units x anything. With `part`, the draws are
        of those members only, and the results of all parts add up to the centres."""
        by_member = np.moveaxis(draws, 1, 0)
        means: Doubles = self.weights[:, part] @ by_member.reshape(len(by_member), -1)
        return np.moveaxis(means.reshape(len(self), *by_member.shape[1:]), 0, 1)


def select_items(fit: Fit, items: Any = None) -> Selection:
    """All items, a list of names, or groups as for `group_items`."""
    if isinstance(items, Mapping | pd.Series) or hasattr(items, "membership"):
        return group_items(fit, items)
    return _members(fit.items.index, items, "item")


def select_respondents(fit: Fit, respondents: Any = None) -> Selection:
    """All respondents, a list of labels, or groups as for `group_respondents`."""
    if isinstance(respondents, Mapping | pd.Series | str):
        return group_respondents(fit, respondents)
    return _members(fit.respondents.index, respondents, "respondent")


def group_items(fit: Fit, groups: Any) -> Selection:
    """From `ItemGroups`, or anything that `values_for` takes."""
    if hasattr(groups, "membership"):
        groups = groups.table["group"]
    return _grouped(values_for(fit.items.index, groups, "item"), "item_group")


def group_respondents(fit: Fit, groups: Any) -> Selection:
    return _grouped(respondent_values(fit, groups), "respondent_group")


def respondent_values(fit: Fit, source: Any) -> pd.Series:
    """From the name of a covariate or of a column of `fit.respondents`, or as for `values_for`."""
    if isinstance(source, str):
        tables = [t for t in (fit.responses.covariates, fit.respondents) if t is not None]
        for table in tables:
            if source in table:
                return table[source]
        raise ValueError(
            f"The fit has no covariate {source!r}; it has {listing(c for t in tables for c in t)}. "
            "Keep it with read(covariates=...), or give its values. Labels go in a list."
        )
    return values_for(fit.respondents.index, source, "respondent")


def values_for(index: pd.Index, source: Any, noun: str) -> pd.Series:
    """A value or NaN for each entry of `index`, from a series or mapping by label, a mapping from
    each value to its members, or one value for each entry in order."""
    if isinstance(source, Mapping):
        if all(is_list_like(members) for members in source.values()):
            pairs = [(member, group) for group, members in source.items() for member in members]
            named = pd.Categorical([group for _, group in pairs], list(source))
            source = pd.Series(named, [member for member, _ in pairs])
        else:
            source = pd.Series(source)
    if not isinstance(source, pd.Series):
        if np.shape(source) != (len(index),):
            raise ValueError(
                f"Give one value for each of the {len(index):,} {noun}s, or a mapping."
            )
        return pd.Series(source, index)
    if source.index.equals(index):
        return source
    if source.index.has_duplicates:
        twice = source.index[source.index.duplicated()]
        raise ValueError(f"Each {noun} takes one value, but {listing(twice)} has several.")
    _places(index, source.index, noun, " To match by order instead, give `.to_numpy()`.")
    return source.reindex(index)


def _places(index: pd.Index, labels: pd.Index, noun: str, remedy: str = "") -> Integers:
    places, unknown = index.get_indexer_non_unique(labels)
    if len(unknown):
        raise ValueError(
            f"The fit has no {noun} {listing(map(repr, labels[unknown]))}. Its {noun}s are "
            f"{listing(map(repr, index), 4)}.{remedy}"
        )
    return places


def _members(index: pd.Index, labels: Any, noun: str) -> Selection:
    if labels is None:
        places = np.arange(len(index))
    else:
        wanted = pd.Index(list(labels) if is_list_like(labels) else [labels])
        if wanted.empty:
            raise ValueError(f"The list of {noun}s is empty. Name some, or give None for all.")
        places = _places(index, wanted, noun)
    return Selection(
        index[places].to_flat_index().rename(noun), places, np.arange(len(places)), False
    )


def _grouped(values: pd.Series, name: str) -> Selection:
    codes, labels = pd.factorize(values, sort=True)
    if not len(labels):
        raise ValueError("Every group is empty. Give some members.")
    places = np.flatnonzero(codes >= 0)
    return Selection(pd.Index(list(labels), name=name), places, codes[places], True)


def crossed(first: Selection, second: Selection) -> pd.MultiIndex:
    return pd.MultiIndex.from_product([first.labels, second.labels])


def pairs_of(labels: pd.Index) -> tuple[Integers, Integers, pd.MultiIndex]:
    """Each pair once: the places of its two ends, and the labels of both."""
    first, second = np.triu_indices(len(labels), 1)
    names = [labels.name, f"other_{labels.name}"]
    return first, second, pd.MultiIndex.from_arrays([labels[first], labels[second]], names=names)
