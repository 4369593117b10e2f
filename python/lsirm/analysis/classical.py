"""The paper's comparisons: the Rasch model, principal components and factor analysis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lsirm._arrays import Doubles
from lsirm._messages import require_count
from lsirm.analysis.posterior import NotApplicableError, require_map, require_rows
from lsirm.analysis.scores import Scores
from lsirm.data.responses import row_blocks
from lsirm.estimation import fit as fit_model
from lsirm.model import Model
from lsirm.results import Fit

_MOST_RESPONDENTS = 10_000  # by default, larger data are refitted with method="mml"
_BISECTIONS = 30


@dataclass(frozen=True, eq=False, repr=False)
class RaschComparison:
    """Estimates with the map and without it.

    Attributes:
        items: Easiness from both fits; the second's columns start with `rasch_`.
        respondents: Likewise, the traits.
        correlations: The rank correlation between the two fits' means of each parameter.
        rasch: The fit without a map.
    """

    items: pd.DataFrame
    respondents: pd.DataFrame
    correlations: pd.Series
    rasch: Fit

    def __repr__(self) -> str:
        table = self.correlations.to_string(float_format="{:.3f}".format)
        return f"Rank correlations with the fit without a map\n{table}"


def compare_with_rasch(fit: Fit, rasch: Fit | None = None, **options: Any) -> RaschComparison:
    """Sets the estimates beside those of the same model without its map: for the paper's model,
    the Rasch model. That is fitted unless given, with `options` as for `lsirm.fit`."""
    require_map(fit, "counterpart without one")
    if rasch is None:
        model = replace(
            fit.model, dims=0, geometry="euclidean", gamma="estimate", slopes=fit.model.slope_rule
        )
        rasch = _refit(fit, model, options)
    same = rasch.items.index.equals(fit.items.index) and rasch.model.traits == fit.model.traits
    if not same or not rasch.respondents["answered"].equals(fit.respondents["answered"]):
        raise ValueError("The two fits differ in data or traits. Omit rasch= to have it fitted.")
    tables = []
    correlations: dict[str, float] = {}
    for ours, theirs, names in (
        (fit.items, rasch.items, ("easiness",)),
        (fit.respondents, rasch.respondents, tuple(fit.design.traits.names)),
    ):
        columns = [column for name in names for column in (name, f"{name}_sd")]
        table = ours[columns].assign(**{f"rasch_{c}": theirs[c].to_numpy() for c in columns})
        ranked = table[ours["answered"].to_numpy() > 0].reset_index(drop=True)
        correlations |= {n: ranked[n].corr(ranked[f"rasch_{n}"], "spearman") for n in names}
        tables.append(table)
    return RaschComparison(tables[0], tables[1], pd.Series(correlations), rasch)


def factor_analysis(
    fit: Fit, factors: int = 2, rotation: str = "oblimin", **options: Any
) -> pd.DataFrame:
    """Loadings, with deviations, from an exploratory item factor analysis of the same answers.
    `options` are as for `lsirm.fit`."""
    model = Model(dims=0, exploratory=factors, family=fit.model.family, link=fit.model.link)
    return _refit(fit, model, options).loadings(rotation)


def _refit(fit: Fit, model: Model, options: dict[str, Any]) -> Fit:
    method = "mml" if len(fit.respondents) > _MOST_RESPONDENTS or fit.method == "mml" else "hmc"
    return fit_model(fit.responses, model, **{"method": method, "seed": 0, **options})


def tetrachoric(fit: Fit) -> pd.DataFrame:
    """Tetrachoric correlations, each over those who answered both items.

    An empty cell of a pair's table counts as half a respondent. A pair in which either item does
    not vary gets NaN.
    """
    scores, everyone = Scores(fit), np.arange(len(fit.respondents))
    if (scores.top > 1).any() or scores.continuous.any():
        raise NotApplicableError(
            "Tetrachoric correlations are for items scored 0 or 1. Use factor_analysis instead."
        )
    require_rows(len(fit.items) ** 2, "pairs")
    cells = np.zeros((2, 2, len(fit.items), len(fit.items)))
    for rows in row_blocks(fit.responses.shape):
        observed = scores.observed(everyone[rows])
        sides = np.stack([observed == 0, observed == 1]).astype(np.float32)
        cells += sides[:, None] @ sides.swapaxes(1, 2)
    defined = (cells.sum(axis=0) > 0).all(axis=0) & (cells.sum(axis=1) > 0).all(axis=0)
    first, second = np.nonzero(np.triu(defined, 1))
    matrix = np.full(defined.shape, np.nan)
    found = _solve_tetrachoric(np.maximum(cells[:, :, first, second], 0.5))
    matrix[first, second] = matrix[second, first] = found
    np.fill_diagonal(matrix, np.where(defined.diagonal(), 1, np.nan))
    return pd.DataFrame(matrix, fit.items.index, fit.items.index.rename("other_item"))


def _solve_tetrachoric(cells: Doubles) -> Doubles:
    """The correlation at which a bivariate normal has these quadrants, by Owen's (1956) formula."""
    from scipy.special import ndtr, ndtri, owens_t

    shares = cells / cells.sum(axis=(0, 1))
    h, k = (ndtri(margin.sum(axis=0)) for margin in (shares[0], shares[:, 0]))
    h, k = (np.where(x == 0, 1e-12, x) for x in (h, k))  # the formula divides by both
    independent_part = (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
    rho = np.zeros(len(h))
    for step in 0.5 ** np.arange(1, _BISECTIONS):
        root = np.sqrt(1 - rho**2)
        tails = owens_t(h, (k / h - rho) / root) + owens_t(k, (h / k - rho) / root)
        rho += np.where(independent_part - tails < shares[0, 0], step, -step)
    return rho


def principal_components(fit: Fit, components: int = 2) -> pd.DataFrame:
    """Loadings on the leading components of the tetrachoric correlations. A column's sum of
    squares is its eigenvalue. Items that do not vary get NaN."""
    matrix = tetrachoric(fit)
    varies = matrix.index[np.isfinite(np.diag(matrix))]
    if varies.empty:
        raise NotApplicableError("No item varies, so there are no components.")
    require_count("components", components, 1, len(varies))
    known = matrix.loc[varies, varies].to_numpy()
    if np.isnan(known).any():
        first, second = varies[np.argwhere(np.isnan(known))[0]]
        raise NotApplicableError(
            f"Too few answered both {first!r} and {second!r} to give them a correlation. "
            "Use factor_analysis, which needs no complete matrix."
        )
    values, vectors = np.linalg.eigh(known)
    loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :components]
    loadings = loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
    names = [f"component{k + 1}" for k in range(components)]
    return pd.DataFrame(loadings, varies, names).reindex(matrix.index)
