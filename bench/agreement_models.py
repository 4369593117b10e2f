"""The models of docs/models.md in NumPyro, with the default priors and a Euclidean map.

Nothing here comes from lsirm. Arrays of answers are (item, respondent), with none missing, and
results have the names and units of `fit.draws`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpy.typing import NDArray
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS, init_to_value

Table = NDArray[np.float64]


def _map_term(items: int, respondents: int, unit: float = 1.0) -> jax.Array:
    gamma = jnp.exp(numpyro.sample("log_gamma", dist.Normal(0.5, 1)))
    numpyro.deterministic("gamma", gamma * unit)
    b = numpyro.sample("item_position", dist.Normal().expand([items, 2]))
    a = numpyro.sample("respondent_axes", dist.Normal().expand([2, respondents]))
    numpyro.deterministic("respondent_position", a.T)
    return -gamma * jnp.sqrt((a[0] - b[:, :1]) ** 2 + (a[1] - b[:, 1:]) ** 2 + 1e-12)


def _positive_slopes(count: int) -> jax.Array:
    return jnp.exp(numpyro.sample("log_slope", dist.Normal(0.5, 1).expand([count])))


def two_parameter(answers: Table) -> None:
    items, respondents = answers.shape
    slope = numpyro.deterministic("slope", _positive_slopes(items))
    ability = numpyro.sample("ability", dist.Normal().expand([respondents]))
    easiness = numpyro.sample("easiness", dist.Normal(0, 2).expand([items]))
    eta = slope[:, None] * ability + easiness[:, None] + _map_term(items, respondents)
    numpyro.factor("answers", -jnp.log1p(jnp.exp((1 - 2 * answers) * eta)).sum())


def graded(answers: Table) -> None:
    """With fixed slopes, so that sigma is compared too."""
    items, respondents = answers.shape
    steps = int(answers.max())
    variance = numpyro.sample("variance", dist.InverseGamma(1, 1))
    sigma = numpyro.deterministic("sigma", jnp.sqrt(variance))
    scores = numpyro.sample("scores", dist.Normal().expand([respondents]))
    eta = numpyro.deterministic("ability", sigma * scores) + _map_term(items, respondents)
    ordered = dist.ImproperUniform(dist.constraints.ordered_vector, (items,), (steps,))
    intercept = numpyro.deterministic("intercept", -numpyro.sample("cuts", ordered))
    numpyro.factor("intercept_prior", dist.Normal(0, 2).log_prob(intercept).sum())
    at_least = [1, *(jax.nn.sigmoid(eta + intercept[:, [c]]) for c in range(steps)), 0]
    probability = sum((answers == c) * (at_least[c] - at_least[c + 1]) for c in range(steps + 1))
    numpyro.factor("answers", jnp.log(probability).sum())


def continuous(answers: Table, q: Table | None = None) -> None:
    """With positive slopes, on one trait or on those of `q`. The scores have like deviations."""
    items, respondents = answers.shape
    centre, unit = answers.mean(axis=1), float(np.median(answers.std(axis=1)))
    loads = np.ones((items, 1)) if q is None else q
    count, free = loads.shape[1], np.nonzero(loads)
    slope = jnp.zeros(loads.shape).at[free].set(_positive_slopes(len(free[0])))
    traits = numpyro.sample("scores", dist.Normal().expand([count, respondents]))
    if count > 1:
        factor = numpyro.sample("factor", dist.LKJCholesky(count, 1.0))
        numpyro.deterministic("trait_correlation", factor @ factor.T)
        traits = factor @ traits
    intercept = numpyro.sample("centred_easiness", dist.Normal(0, 2).expand([items]))
    deviation = jnp.sqrt(numpyro.sample("variance", dist.InverseGamma(1, 0.1).expand([items])))
    mean = slope @ traits + intercept[:, None] + _map_term(items, respondents, unit)
    scaled = (answers - centre[:, None]) / unit
    numpyro.sample("answers", dist.Normal(mean, deviation[:, None]), obs=scaled)
    numpyro.deterministic("ability", traits.T.squeeze())
    numpyro.deterministic("slope", unit * slope.squeeze())
    numpyro.deterministic("easiness", centre + unit * intercept)
    numpyro.deterministic("residual_sd", unit * deviation)


def sample(
    model: Callable[[], None], items: Table, respondents: Table, chains: int, draws: int
) -> dict[str, Any]:
    """Draws (chain, draw, ...) of every site, and `diverging`.

    A posterior can have several maps, so chains start at the given positions. All else starts at
    random.
    """
    start = {"item_position": jnp.asarray(items), "respondent_axes": jnp.asarray(respondents.T)}

    @jax.jit
    def run_chain(key: jax.Array) -> dict[str, jax.Array]:
        kernel = NUTS(model, init_strategy=init_to_value(values=start))
        mcmc = MCMC(kernel, num_warmup=500, num_samples=draws, progress_bar=False)
        mcmc.run(key)
        return {**mcmc.get_samples(), **mcmc.get_extra_fields()}

    outputs = [run_chain(key) for key in jax.random.split(jax.random.PRNGKey(1), chains)]
    return dict(jax.tree.map(lambda *arrays: np.stack(arrays), *outputs))
