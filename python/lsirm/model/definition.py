"""The model as users state it, checked as far as is possible without data."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any

import pandas as pd

from lsirm._messages import listing, require_choice, require_count
from lsirm.data import MAX_DIMS, MAX_TRAITS, read_q
from lsirm.model.families import FAMILIES, LINKS
from lsirm.model.priors import Priors

GEOMETRIES = ("euclidean", "manhattan", "chebyshev", "inner_product")  # in the core's order


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A measurement model, with or without a map. The default is the paper's.

    Attributes:
        dims: Dimensions of the map, from 0 (none) to 10.
        geometry: `"euclidean"`, `"manhattan"`, `"chebyshev"` or `"inner_product"`.
        gamma: The weight of the map: `"estimate"`, `"spike_slab"` or a number.
        family: `"binary"`, `"3pl"`, `"4pl"`, `"graded"`, `"partial_credit"`, `"nominal"` or
            `"continuous"`; or a mapping from each item to one of these.
        link: `"logit"`, `"probit"`, `"loglog"` or `"cloglog"`, for binary and graded items.
        slopes: `"fixed"`, `"positive"` or `"free"`. None means fixed, unless other settings call
            for slopes: then free, or positive with a map.
        q: A Q-matrix of zeros and ones, items by traits.
        priors: See `Priors`.
        exploratory: The number of factors of an exploratory model.
        markers: For each trait, the item whose slope is 1. True takes each trait's first item.
        marker_means: Whether the markers' intercepts are 0 too, which frees the traits' means.
        products: For each item, the pairs of traits whose product enters it.
        paths: For each outcome trait, the traits that it is regressed on.
        regress_on: Covariates that all traits are regressed on, or those for each trait.
    """

    dims: int = 2
    geometry: str = "euclidean"
    gamma: str | float = "estimate"
    family: str | Mapping[str, str] = "binary"
    link: str = "logit"
    slopes: str | None = None
    q: pd.DataFrame | None = None
    priors: Priors = field(default_factory=Priors)
    exploratory: int | None = None
    markers: bool | Mapping[str, str] | None = None
    marker_means: bool = False
    products: Mapping[str, Sequence[Sequence[str]]] | None = None
    paths: Mapping[str, Sequence[str]] | None = None
    regress_on: Sequence[str] | Mapping[str, Sequence[str]] | None = None

    def __post_init__(self) -> None:
        self._check_map()
        self._check_items()
        if not isinstance(self.priors, Priors):
            raise ValueError(f"priors is {self.priors!r}. Give an lsirm.Priors.")
        if self.q is not None:
            self._set("q", _checked_q(self.q))
        self._check_exploratory()
        self._check_structure()

    @property
    def traits(self) -> tuple[str, ...]:
        if self.q is not None:
            return tuple(self.q.columns)
        if self.has_factors:
            return tuple(f"factor{k + 1}" for k in range(self.exploratory or 1))
        return ("ability",)

    @property
    def axes(self) -> list[str]:
        """The names of the map's dimensions."""
        return [f"x{k + 1}" for k in range(self.dims)]

    @property
    def has_factors(self) -> bool:
        """Whether there are several exploratory factors, which can be rotated."""
        return (self.exploratory or 0) > 1

    @property
    def slope_rule(self) -> str:
        """`slopes`, with None resolved."""
        if self.slopes is not None:
            return self.slopes
        if self.exploratory:
            return "free"
        families = any(FAMILIES[name].needs_slopes for name in self._families())
        if self.q is None and not families and not self.markers:
            return "fixed"
        return "positive" if self.dims else "free"

    def covariates_of(self, trait: str) -> Sequence[str]:
        if isinstance(self.regress_on, Mapping):
            return self.regress_on.get(trait, ())
        return self.regress_on or ()

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(c for trait in self.traits for c in self.covariates_of(trait)))

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain data, for `from_dict`."""
        settings = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        q = None if self.q is None else self.q.to_dict(orient="split")
        return settings | {"priors": asdict(self.priors), "q": q}

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Model:
        q = None if settings["q"] is None else pd.DataFrame(**settings["q"])
        return cls(**{**settings, "priors": Priors(**settings["priors"]), "q": q})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.dims, self.geometry, self.gamma, self.link, self.traits, self.priors))

    def __repr__(self) -> str:
        default = Model().to_dict()
        changed = {k: repr(getattr(self, k)) for k, v in self.to_dict().items() if v != default[k]}
        if self.q is not None:
            changed["q"] = f"<{len(self.q)} items x {len(self.traits)} traits>"
        if not isinstance(self.family, str):
            changed["family"] = f"<by item: {', '.join(self._families())}>"
        return f"Model({', '.join(f'{name}={text}' for name, text in changed.items())})"

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _families(self) -> list[str]:
        names = [self.family] if isinstance(self.family, str) else self.family.values()
        return list(dict.fromkeys(names))

    def _check_map(self) -> None:
        require_count("dims", self.dims, 0, MAX_DIMS)
        self._set("dims", int(self.dims))
        require_choice("geometry", self.geometry, GEOMETRIES)
        gamma: object = self.gamma
        if isinstance(gamma, Real) and not isinstance(gamma, bool) and 0 <= float(gamma) < math.inf:
            self._set("gamma", float(gamma))
        elif gamma not in ("estimate", "spike_slab"):
            raise ValueError(
                f"gamma is {gamma!r}. Give 'estimate', 'spike_slab' or a number of at least 0."
            )
        if gamma == "spike_slab" and self.dims == 0:
            raise ValueError("gamma='spike_slab' tests a map, so it needs dims of at least 1.")

    def _check_items(self) -> None:
        if not isinstance(self.family, str):
            self._set("family", dict(_entries("family", self.family)))
        for name in self._families():
            require_choice("family", name, FAMILIES)
        if self.link == "log":
            raise ValueError(
                "The log link gives no probability where the predictor is above 0, which a normal "
                f"trait always reaches. Choose from {', '.join(map(repr, LINKS))}."
            )
        require_choice("link", self.link, LINKS)
        if self.link != "logit" and not any(FAMILIES[f].takes_link for f in self._families()):
            raise ValueError(
                f"link={self.link!r} applies to binary and graded items, and there are none."
            )
        if self.slopes is not None:
            require_choice("slopes", self.slopes, ("fixed", "positive", "free"))

    def _check_exploratory(self) -> None:
        if self.exploratory is None:
            return
        require_count("exploratory", self.exploratory, 1, MAX_TRAITS)
        self._set("exploratory", int(self.exploratory))
        others = ("markers", "products", "paths", "regress_on")
        clashes = [name for name in others if getattr(self, name)] + ["q"] * (self.q is not None)
        if self.slopes not in (None, "free"):
            clashes.append(f"slopes={self.slopes!r}")
        if clashes:
            raise ValueError(
                f"Exploratory factors can be rotated freely, which rules out {listing(clashes)}. "
                "Remove that, or give a Q-matrix in place of exploratory."
            )

    def _known_traits(self, setting: str, names: Iterable[str]) -> None:
        if unknown := [name for name in names if name not in self.traits]:
            raise ValueError(
                f"{setting} names the unknown trait {listing(map(repr, unknown))}. "
                f"The traits are {listing(self.traits, 20)}."
            )

    def _check_structure(self) -> None:
        if self.markers and self.markers is not True:
            markers = {trait: str(item) for trait, item in _entries("markers", self.markers)}
            self._known_traits("markers", markers)
            self._set("markers", markers)
        if self.marker_means and (not self.markers or self.products):
            raise ValueError("marker_means needs markers, and a model without products of traits.")
        if self.products:
            products = {item: _pairs(item, v) for item, v in _entries("products", self.products)}
            self._known_traits("products", (t for v in products.values() for p in v for t in p))
            self._set("products", products)
        if self.paths:
            paths = {trait: _names(causes) for trait, causes in _entries("paths", self.paths)}
            self._known_traits("paths", [*paths, *(t for causes in paths.values() for t in causes)])
            try:
                TopologicalSorter(paths).prepare()
            except CycleError as error:
                raise ValueError(
                    f"The paths form a cycle: {' -> '.join(error.args[1])}. "
                    "A path model must be recursive, so remove one of these paths."
                ) from None
            self._set("paths", paths)
        if isinstance(self.regress_on, Mapping):
            self._known_traits("regress_on", self.regress_on)
            self._set("regress_on", {k: _names(v) for k, v in self.regress_on.items()})
        elif self.regress_on is not None:
            self._set("regress_on", _names(self.regress_on))


def model_or_default(model: object) -> Model:
    if model is None:
        return Model()
    if not isinstance(model, Model):
        raise ValueError(f"model is {model!r}. Give an lsirm.Model, and other settings by name.")
    return model


def _entries(setting: str, mapping: Any) -> list[tuple[str, Any]]:
    if not hasattr(mapping, "items"):
        raise ValueError(f"{setting} is {mapping!r}. Give a mapping; see help(lsirm.Model).")
    return [(str(key), value) for key, value in mapping.items()]


def _names(names: str | Iterable[object]) -> list[str]:
    if not isinstance(names, Iterable):
        raise ValueError(f"{names!r} stands where a name or a list of names must.")
    return [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def _pairs(item: str, given: Sequence[Any]) -> list[list[str]]:
    pairs = [given] if all(isinstance(name, str) for name in given) else given
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise ValueError(f"The products of item {item!r} are {given!r}. Give pairs of traits.")
    return [sorted(map(str, pair)) for pair in pairs]


def _checked_q(given: Any) -> pd.DataFrame:
    q = read_q(given)
    if len(empty := q.columns[q.sum() == 0]):
        raise ValueError(
            f"No item measures the trait {listing(map(repr, empty))}: its column of the Q-matrix "
            "is all zeros. Remove the column, or mark its items."
        )
    return q
