"""How much memory a fit needs, worked out before it is allocated."""

from __future__ import annotations

import psutil

from lsirm.sampling.job import Job

_FEWEST_DRAWS, _MOST_DRAWS = 400, 5000  # kept for each chain of a fit that runs to convergence


def most_item_draws(job: Job) -> int:
    """For each chain. Past this, a fit that is still running keeps every other draw."""
    chains = job.settings.chains
    affordable = int(job.settings.memory * 1e6 / (4 * chains * job.design.slots.size))
    return max(_FEWEST_DRAWS * 4 // min(chains, 4), min(affordable, _MOST_DRAWS))


def require_memory(job: Job) -> None:
    settings, design = job.settings, job.design
    width, chains = design.width, settings.chains
    cells, draws = 4 * len(job.responses) * width, settings.draws or most_item_draws(job)
    needs = {
        "the answers (fit a sample, and score the rest)": 6 * job.answers,
        "the chains (use fewer, or method='mml')": cells
        * (20 + 4 * width if settings.method == "mml" else 23 * chains),
        "the items' draws (ask for fewer draws or chains)": 12 * chains * draws * design.slots.size,
        "the respondents' draws (lower memory=)": 2
        * min(settings.memory * 1e6, cells * chains * draws),
    }
    total, available = sum(needs.values()), psutil.virtual_memory().available
    if total > available:
        raise ValueError(
            f"This fit needs about {total / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"are free. Most of it is for {max(needs, key=needs.__getitem__)}."
        )
