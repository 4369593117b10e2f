"""From parsed options to responses, models and settings."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lsirm._messages import listing
from lsirm.cli.outputs import SAVED_FIT
from lsirm.cli.reading import STORED, given, read_options
from lsirm.cli.syntax import for_all_or_by_name
from lsirm.data import Responses, read, read_q
from lsirm.data.companions import match_items
from lsirm.data.names import Names
from lsirm.model import Model, Priors
from lsirm.results import Fit, load


def load_fit(path: Path) -> Fit:
    return load(path / SAVED_FIT if path.is_dir() else path)


def require_recoding(fit: Fit, arguments: Namespace) -> None:
    """Refuses new data without the options that changed the answers of the fit's."""
    used = fit.responses.recoded
    forgotten = " and ".join(f"--{name}" for name in used if getattr(arguments, name) is None)
    if forgotten and not arguments.already_coded:
        raise ValueError(
            f"The fit's data were read with {forgotten}. Give the same here, or pass "
            "--already-coded if this file does not need it."
        )


def read_for(
    path: Path, arguments: Namespace, variants: Iterable[Namespace] = (), fits: Iterable[Fit] = ()
) -> Responses:
    """The responses as these models need them: some given by their options, and some fitted."""
    families: list[str] = []
    regressors: list[str] = []
    for variant in variants:
        families += [name for _, names in variant.family or () for name in names]
        regressors += [name for _, names in variant.regress_on or () for name in names]
    for fitted in fits:
        families += [coding.family for coding in fitted.design.codings]
        regressors += fitted.model.covariates
    options = read_options(arguments, regressors)
    if "nominal" in families:
        options["score"] = False
    return read(path, **options)


def model_for(responses: Responses, arguments: Namespace, anchor: Fit | None = None) -> Model:
    items, q = responses.items.tolist(), None
    if arguments.q == STORED:
        if (q := responses.q) is None:
            raise ValueError(
                f"--q {STORED} needs an R file that holds a Q-matrix, and this has none."
            )
    elif arguments.q is not None:
        q = match_items(read_q(arguments.q, encoding=arguments.encoding), items, "Q-matrix")
    model = build_model(arguments, items, q, anchor.model if anchor else None)
    family = dict.fromkeys(items, model.family) if isinstance(model.family, str) else model.family
    if unscored := [item for item in responses.key if family.get(item) != "nominal"]:
        raise ValueError(
            f"The raw choices are kept, as a nominal family needs, so the key cannot also score "
            f"{listing(unscored)}. Make those items nominal, or score them in the file and leave "
            "their key blank."
        )
    return model


def build_model(
    arguments: Namespace, items: Sequence[str], q: pd.DataFrame | None, base: Model | None = None
) -> Model:
    """`base`, or else the default model, with the changes that the options ask for."""
    base, names = base or Model(), Names(items, "item")

    def matching(pattern: str, option: str) -> list[str]:
        return [items[at] for at in names.select(pattern, option)]

    settings = given(arguments, "dims", "geometry", "gamma", "link", "slopes", "exploratory")
    settings |= given(arguments, "markers", "marker_means")
    if arguments.family:
        chosen = {pattern: ",".join(family) for pattern, family in arguments.family}
        usual = chosen.pop(None, "binary")
        others = {i: family for p, family in chosen.items() for i in matching(p, "family")}
        settings["family"] = dict.fromkeys(items, usual) | others if others else usual
    if arguments.marker:
        settings["markers"] = {trait: ",".join(item) for trait, item in arguments.marker}
    for pattern, pairs in arguments.product or ():
        for item in matching(pattern, "product"):
            products = settings.setdefault("products", {}).setdefault(item, [])
            products += [pair.split(":") for pair in pairs]
    priors, known = dict(arguments.prior or ()), [entry.name for entry in fields(Priors)]
    if unknown := [name for name in priors if name not in known]:
        raise ValueError(f"There is no prior {listing(unknown)}. Choose from {listing(known, 20)}.")
    structure = {
        "q": q,
        "paths": for_all_or_by_name("--path", arguments.path),
        "regress_on": for_all_or_by_name("--regress-on", arguments.regress_on),
    }
    settings |= {name: value for name, value in structure.items() if value is not None}
    return replace(base, priors=replace(base.priors, **priors), **settings)


def fit_options(arguments: Namespace) -> dict[str, Any]:
    options = given(arguments, "method", "chains", "draws", "seed", "threads", "starts")
    options |= given(arguments, "max_iterations", "thin", "memory")
    if anchor := arguments.anchor and load_fit(arguments.anchor):
        require_recoding(anchor, arguments)
    proposals = arguments.proposal and dict(arguments.proposal)
    return options | {"proposals": proposals, "anchor": anchor}
