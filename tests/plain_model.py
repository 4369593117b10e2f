"""The model in plain float64 NumPy, from named parameters: what the core is tested against."""

import numpy as np
from scipy import special, stats

LOG_CDF = {
    "logit": special.log_expit,
    "probit": special.log_ndtr,
    "cloglog": lambda x: np.log(-np.expm1(-np.exp(x))),
    "loglog": lambda x: -np.exp(-x),
}
MIRROR = {"logit": "logit", "probit": "probit", "cloglog": "loglog", "loglog": "cloglog"}


def map_term(geometry, a, b):
    if geometry == "inner_product":
        return a @ b
    order = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[geometry]
    return -np.linalg.norm(a - b, order, axis=1)


def item_log_likelihood(design, named, item, y, traits, positions):
    """`named` is `Naming.arrays`, and `y` holds category numbers or raw scores."""
    model, coding = design.model, design.codings[item]
    family, link = coding.family, model.link
    g = np.zeros(len(y))
    if model.dims:
        g = named["gamma"] * map_term(model.geometry, positions, named["item_position"][item])
    slopes = named["slope"][item] if "slope" in named else design.traits.loads[item]
    eta = traits @ slopes + g * coding.scale / design.unit
    for k, (first, second) in enumerate(design.traits.products):
        eta = eta + named["product_slope"][item, k] * traits[:, first] * traits[:, second]

    if family == "continuous":
        return stats.norm.logpdf(y, eta + named["easiness"][item], named["residual_sd"][item])
    if family == "binary":
        x = eta + named["easiness"][item]
        return np.where(y == 1, LOG_CDF[link](x), LOG_CDF[MIRROR[link]](-x))
    if family in ("3pl", "4pl"):
        low, high = named["guessing"][item], named["upper"][item] if family == "4pl" else 1
        x = eta + named["easiness"][item]
        right, wrong = np.exp(LOG_CDF[link](x)), np.exp(LOG_CDF[MIRROR[link]](-x))
        return np.log(
            np.where(y == 1, low * wrong + high * right, (1 - low) * wrong + (1 - high) * right)
        )

    used = ~np.isnan(named["intercept"][item])
    intercepts = named["intercept"][item][used]
    if family == "graded":
        x = eta[:, None] + np.r_[np.inf, intercepts, -np.inf]
        with np.errstate(all="ignore"):
            at_least, below = np.exp(LOG_CDF[link](x)), np.exp(LOG_CDF[MIRROR[link]](-x))
            table = np.log(np.where(at_least[:, 1:] > 0.5, np.diff(below), -np.diff(at_least)))
    elif family == "partial_credit":
        steps = np.column_stack([np.zeros(len(y)), eta[:, None] + intercepts])
        table = special.log_softmax(steps.cumsum(axis=1), axis=1)
    else:
        logits = intercepts + traits @ named["category_slope"][item][used].T
        logits[:, coding.reference] += g
        table = special.log_softmax(logits, axis=1)
    return table[np.arange(len(y)), y.astype(int)]


def log_likelihood(design, named, answers, traits, positions):
    """One for each respondent."""
    total = np.zeros(len(answers))
    for item, y in enumerate(answers.T.astype(np.float64)):
        rows = ~np.isnan(y)
        total[rows] += item_log_likelihood(
            design, named, item, y[rows], traits[rows], positions[rows]
        )
    return total
