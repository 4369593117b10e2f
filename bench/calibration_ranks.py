"""Tests that the truth has a uniform rank among the draws."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

FALSE_ALARMS = 1e-3  # the chance that a whole study fails a right sampler


@dataclass(frozen=True)
class Ranks:
    """Of one quantity. `shift` and `spread` are z scores, and `p` is for any departure."""

    counts: list[int]
    shift: float  # above 0: the draws are too low
    spread: float  # above 0: the draws are too narrow
    p: float

    @classmethod
    def tested(cls, counts: ArrayLike, random: np.random.Generator) -> "Ranks":
        counts = np.asarray(counts)
        ranks = np.arange(len(counts)).repeat(counts)
        uniform = (ranks + random.random(len(ranks))) / len(counts)
        # A mean of uniforms has lighter tails than a normal, so these two err on the safe side.
        shift, spread = (
            float((u.mean() - 0.5) * np.sqrt(12 * len(u)))
            for u in (uniform, np.abs(2 * uniform - 1))
        )
        shape = stats.ks_1samp(uniform, stats.uniform.cdf).pvalue
        least = min(2 * stats.norm.sf(max(abs(shift), abs(spread))), shape)
        return cls(counts.tolist(), shift, spread, min(1.0, 3 * float(least)))


@dataclass(frozen=True)
class Outcome:
    """Of one case under one sampler."""

    case: str
    method: str
    ranks: dict[str, Ranks]
    runaways: int = 0
    autocorrelations: dict[str, float] = field(default_factory=dict)

    @property
    def worst(self) -> str:
        return min(self.ranks, key=lambda quantity: self.ranks[quantity].p)

    @property
    def p(self) -> float:
        """Bonferroni's, over the quantities."""
        return 0.0 if self.runaways else min(1.0, len(self.ranks) * self.ranks[self.worst].p)

    def passes(self, outcomes: int) -> bool:
        """As one of this many in a study."""
        return self.p >= FALSE_ALARMS / outcomes

    def __str__(self) -> str:
        worst = self.ranks[self.worst]
        text = f"{self.case:22}{self.method:11}p {self.p:<9.2g}"
        text += f"{self.worst}: shift {worst.shift:+.1f}, spread {worst.spread:+.1f}"
        if self.autocorrelations:
            text += f"; autocorrelation up to {max(self.autocorrelations.values()):.2f}"
        return text + (f"; {self.runaways} chains ran away" if self.runaways else "")


def pooled(outcomes: Sequence[Outcome], method: str, seed: int) -> Outcome:
    """Adds up like quantities over the cases, which shows a slight fault that they share."""
    counts, random = defaultdict(list), np.random.default_rng(seed)
    for outcome in (outcome for outcome in outcomes if outcome.method == method):
        for quantity, ranks in outcome.ranks.items():
            counts[quantity].append(ranks.counts)
    ranks_by_name = {name: Ranks.tested(np.sum(c, axis=0), random) for name, c in counts.items()}
    return Outcome("pooled", method, ranks_by_name)
