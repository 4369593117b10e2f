"""The paper's model under NumPyro's NUTS: vectorised, non-centred, in float32."""

import os
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from exchange import serve
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS


def model(signs: jax.Array) -> None:
    """`signs` is (item, respondent): 1 for a right answer, -1 for a wrong one, 0 for none."""
    items, respondents = signs.shape
    gamma = numpyro.sample("gamma", dist.LogNormal(0.5, 1))
    variance = numpyro.sample("variance", dist.InverseGamma(1, 1))
    sigma = numpyro.deterministic("sigma", jnp.sqrt(variance))
    easiness = numpyro.sample("easiness", dist.Normal(0, 2).expand([items]))
    position = numpyro.sample("item_position", dist.Normal().expand([items, 2]))
    # Respondents run along the last axis, and each coordinate is its own array, to vectorise.
    ability, x, y = numpyro.sample("respondent", dist.Normal().expand([3, respondents]))
    distance = jnp.sqrt((x - position[:, :1]) ** 2 + (y - position[:, 1:]) ** 2 + 1e-12)
    eta = sigma * ability + easiness[:, None] - gamma * distance
    # Faster than dist.Bernoulli or log_sigmoid. It overflows only where a response has a
    # probability below 1e-38, which NUTS rejects anyway. A missing response adds a constant.
    numpyro.factor("responses", -jnp.log1p(jnp.exp(-signs * eta)).sum())


def fit(responses: Any, chains: int, warmup: int, draws: int, seed: int) -> dict[str, Any]:
    signs = jnp.asarray(np.nan_to_num(2 * responses.T - 1), dtype=jnp.float32)

    def run_chain(key: jax.Array) -> tuple[dict[str, jax.Array], jax.Array]:
        mcmc = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, progress_bar=False)
        mcmc.run(key, signs, extra_fields=["num_steps"])
        samples = mcmc.get_samples()
        kept = {name: samples[name] for name in ("gamma", "sigma", "easiness", "item_position")}
        return kept, mcmc.get_extra_fields()["num_steps"].mean()

    keys = jax.random.split(jax.random.PRNGKey(seed), chains)
    clock = [time.process_time()]
    compiled = jax.jit(run_chain).lower(keys[0]).compile()  # once, for all chains
    clock.append(time.process_time())
    outputs = []
    for key in keys:
        outputs.append(jax.block_until_ready(compiled(key)))
        clock.append(time.process_time())
    samples, steps = jax.tree.map(lambda *arrays: np.stack(arrays), *outputs)
    return {
        "cpu_seconds": clock[-1] - clock[0],
        "compile_seconds": clock[1] - clock[0],
        "chain_seconds": np.diff(clock[1:]),
        "gradients_per_draw": steps.mean(),
        "draws": samples,
    }


if __name__ == "__main__":
    # XLA sizes its thread pools by the cores that it may use, and idle workers spin.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    serve(fit)
