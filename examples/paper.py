"""Reproduces Jeon, Jin, Schweinberger and Baugh (2021), "Mapping unobserved item-respondent
interactions: a latent space item response model with interaction map".

    python examples/paper.py --out paper --drv drv.csv --abortion abortion_gss2018.csv

It writes each figure as a PNG, each table as a CSV, and the headline numbers as results.json.
docs/paper.md sets them beside the paper's.
"""

import argparse
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lsirm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from lsirm import analysis, plot
from lsirm.data import write_table
from matplotlib.figure import Figure

# The paper's Table 3, by item number, and its Table 4.
DRV_GROUPS = {
    "I1": [2, 3, 6, 7],
    "I2": [10, 11, 14, 15, 18, 19, 22, 23],
    "I3": [9, 12, 13, 16, 17, 20, 21, 24],
    "I4": [1, 4, 5, 8],
}
DRV_COSINES = {
    ("I1", "I2"): 0.618,
    ("I1", "I3"): -0.680,
    ("I1", "I4"): -0.996,
    ("I2", "I3"): -0.996,
    ("I2", "I4"): -0.546,
    ("I3", "I4"): 0.613,
}
RESPONDENTS, ITEMS = 200, 14  # in Figure 1 and the simulation
# In Figure 1(b), a respondent has one answer for their own block of items: the chance that it is
# right, and the chance that each item of the block copies it.
RIGHT, COPYING = 0.9, 0.9


@dataclass
class Study:
    """Where results go, and the settings that all fits share."""

    folder: Path
    options: dict[str, Any]
    results: dict[str, Any] = field(default_factory=dict)

    def fit(self, data: Any, **settings: Any) -> lsirm.Fit:
        return lsirm.fit(data, lsirm.Model(**settings), **self.options)

    def figure(self, name: str, figure: Figure, title: str) -> None:
        figure.suptitle(title)
        figure.savefig(self.folder / f"{name}.png", dpi=90)
        plt.close(figure)

    def table(self, name: str, table: pd.DataFrame) -> None:
        write_table(table, self.folder / f"{name}.csv")

    def record(self, name: str, fit: lsirm.Fit | None = None, **numbers: Any) -> None:
        """The paper gives medians and 95% intervals."""
        if fit is not None:
            numbers["converged"] = fit.converged
            for parameter in sorted({"gamma", "sigma"} & set(fit.draws)):
                quantiles = np.quantile(fit.draws[parameter], [0.5, 0.025, 0.975])
                numbers[parameter] = quantiles.round(2).tolist()
        self.results[name] = numbers
        print(name, json.dumps(numbers), flush=True)
        (self.folder / "results.json").write_text(json.dumps(self.results, indent=1) + "\n")


def panels(rows: int = 1, height: float = 5.2) -> tuple[Figure, Any]:
    figure, axes = plt.subplots(rows, 2, figsize=(11, height * rows), layout="constrained")
    return figure, axes.ravel()


def numbered(fit: lsirm.Fit) -> dict[str, int]:
    return {item: number for number, item in enumerate(fit.items.index, 1)}


def figure_1(study: Study) -> None:
    """The paper's generator for (b) is in an appendix that we lack, so this one is ours."""
    rasch = np.asarray(lsirm.simulate(lsirm.Model(dims=0), RESPONDENTS, ITEMS, seed=1)[0])
    dependent, random = rasch.copy(), np.random.default_rng(1)
    half, block = RESPONDENTS // 2, ITEMS // 2
    for cells in (dependent[:half, :block], dependent[half:, block:]):
        shared = random.random((half, 1)) < RIGHT
        cells[:] = np.where(random.random(cells.shape) < COPYING, shared, cells)
    figure, axes = panels()
    halves = np.repeat(["respondents 1-100", "respondents 101-200"], half)
    blocks = np.repeat(["items 1-7", "items 8-14"], block)
    for ax, part, data in zip(axes, "ab", (rasch, dependent), strict=True):
        fit = study.fit(data)
        plot.interaction_map(fit, blocks, colour_by=halves, labels=numbered(fit), ax=ax)
        ax.set_title("(a) Rasch" if part == "a" else "(b) Rasch with local dependence")
        ax.set(adjustable="box", xlim=(-2.5, 2.5), ylim=(-2, 2))
        centres = fit.items[["x1", "x2"]].groupby(blocks).mean().to_numpy()
        apart = round(float(np.linalg.norm(centres[0] - centres[1])), 2)
        study.record(f"figure_1{part}", fit, blocks_apart=apart)
    study.figure("figure-1", figure, "Figure 1: simulated answers of 200 respondents to 14 items")


def figure_2(study: Study) -> None:
    patterns = np.kron(np.eye(2), np.ones(3))
    guesses = np.random.default_rng(1).integers(0, 2, (20, 6))
    figure, axes = panels()
    for ax, part, size in zip(axes, "ab", (50, 40), strict=True):
        fit = study.fit(np.vstack([patterns.repeat(size, axis=0), guesses])[:100])
        kinds = np.repeat(["items 1-3 right", "items 4-6 right", "random"], [size, size, 20])[:100]
        plot.interaction_map(fit, colour_by=kinds, labels=numbered(fit), ax=ax)
        ax.set_title("(a) Two patterns" if part == "a" else "(b) With 20 random respondents")
        study.record(f"figure_2{part}", fit)
    study.figure("figure-2", figure, "Figure 2: two response patterns")


def abortion(study: Study, path: Path) -> None:
    """Example 1's analysis on other data, since we lack the paper's."""
    data = lsirm.read(path)
    fit, rasch = study.fit(data), study.fit(data, dims=0)
    other = "on other data (General Social Survey 2018)"
    groups = analysis.item_groups(fit, 2)
    study.figure(
        "other-data-figure-3", plot.interaction_map(fit, groups).figure, f"Figure 3 {other}"
    )

    # As in Table 2: those who stand out towards the items that fewest agree with.
    agreement = data.to_frame().mean().groupby(groups.table["group"], observed=True).mean()
    side = fit.items["x1"][groups.members[agreement.idxmin()]].mean()
    patterns = analysis.region_patterns(fit, x1=(1, None) if side > 0 else (None, -1))
    study.table("other-data-table-2", patterns)

    comparison = analysis.compare_with_rasch(fit, rasch)
    figure, axes = panels(2, 3.6)
    plot.easiness(fit, level=0.95, ax=axes[0]).set_title("(a) With the map")
    plot.easiness(rasch, level=0.95, ax=axes[1]).set_title("(b) Rasch")
    plot.ability_by_score(fit, ax=axes[2]).set_title("(c) With the map")
    axes[3].scatter("rasch_ability", "ability", s=5, data=comparison.respondents)
    axes[3].set(title="(d) Ability", xlabel="Rasch", ylabel="With the map")
    study.figure("other-data-figure-4", figure, f"Figure 4 {other}")

    checks = analysis.predictive_checks(fit)
    study.figure(
        "other-data-figure-5", plot.predictive_checks(checks, "items"), f"Figure 5 {other}"
    )
    study.record("other_data_rasch", rasch)
    # The paper narrows this prior to help its sampler. On these data that decides the answer.
    narrow = study.fit(data, gamma="spike_slab", priors=lsirm.Priors(easiness=(0.0, 1.0)))
    study.record("other_data_narrow_prior", narrow, inclusion=narrow.inclusion_probability)
    study.record(
        "other_data",
        fit,
        inclusion=study.fit(data, gamma="spike_slab").inclusion_probability,
        groups=groups.members,
        ability_rank_correlation=comparison.correlations["ability"],
        largest_d=checks.items["cohens_d"].abs().max(),
    )


def drv(study: Study, path: Path) -> None:
    data = lsirm.read(path)
    if data.shape[1] != 24:
        raise SystemExit(f"{path} has {data.shape[1]} items, and DRV has 24.")
    fit = study.fit(data)
    numbers = numbered(fit)
    papers = {name: [data.items[n - 1] for n in group] for name, group in DRV_GROUPS.items()}

    figure, axes = panels(height=4.4)
    plot.easiness(fit, level=0.95, ax=axes[0])
    plot.ability_by_score(fit, ax=axes[1])
    study.figure("figure-6", figure, "Figure 6: DRV estimates")
    checks = analysis.predictive_checks(fit)
    study.figure("figure-7", plot.predictive_checks(checks, "items"), "Figure 7: DRV proportions")

    found = analysis.item_groups(fit, 4)
    study.table("table-3", found.table.assign(number=numbers.values()))
    figure, axes = panels()
    plot.interaction_map(fit, papers, labels=numbers, ax=axes[0])
    plot.interaction_map(fit, papers, labels=numbers, vectors=True, ax=axes[1])
    study.figure("figure-8", figure, "Figure 8: the DRV map")
    study.figure("figure-9", plot.log_odds(fit, papers), "Figure 9: log odds by item group")
    cosines = analysis.cosine_similarity(fit, papers)
    cosines["paper"] = [DRV_COSINES[pair] for pair in cosines.index]
    study.table("table-4", cosines)

    figure, axes = panels()
    solutions = analysis.principal_components(fit), analysis.factor_analysis(fit, **study.options)
    for ax, table, title in zip(axes, solutions, ("(a) PCA", "(b) Factor analysis"), strict=True):
        plot.loadings(table.rename(index=numbers), DRV_GROUPS, ax=ax).set_title(title)
    study.figure("figure-10", figure, "Figure 10: other methods on DRV")
    rotated = plot.interaction_map(fit, papers, labels=numbers, frame=analysis.rotate(fit))
    study.figure("figure-11", rotated.figure, "Figure 11: the rotated DRV map")

    def by_number(groups: analysis.ItemGroups) -> list[list[int]]:
        return [[numbers[item] for item in members] for members in groups.members.values()]

    rasch_checks = analysis.predictive_checks(study.fit(data, dims=0))
    study.record(
        "drv",
        fit,
        inclusion=study.fit(data, gamma="spike_slab").inclusion_probability,
        easiness_range=fit.items["easiness"].agg(["min", "max"]).round(1).tolist(),
        four_groups=by_number(found),
        automatic_groups=by_number(analysis.item_groups(fit)),
        largest_cosine_gap=(cosines["mean"] - cosines["paper"]).abs().max(),
        largest_d=checks.items["cohens_d"].abs().max(),
        pairs_flagged=int(checks.item_pairs["flagged"].sum()),
        pairs_flagged_under_rasch=int(rasch_checks.item_pairs["flagged"].sum()),
    )


def simulation(study: Study, count: int) -> None:
    """Section 5: does the spike-and-slab prior choose the model that made the data?"""
    figure, axes = panels(height=3.6)
    for ax, gamma, first_seed in zip(axes, (0, 1.7), (0, count), strict=True):
        truth = lsirm.Model(gamma=gamma) if gamma else lsirm.Model(dims=0)
        seeds = range(first_seed, first_seed + count)
        datasets = (lsirm.simulate(truth, RESPONDENTS, ITEMS, seed)[0] for seed in seeds)
        chances = np.array(
            [study.fit(d, gamma="spike_slab").inclusion_probability for d in datasets]
        )
        ax.hist(chances, np.linspace(0, 1, 41), color="#0072B2")
        ax.set(title=f"Truth: gamma = {gamma}", xlabel="Probability of a map", ylabel="Data sets")
        study.record(
            f"simulation_gamma_{gamma}",
            datasets=count,
            right=int(((chances > 0.5) == bool(gamma)).sum()),
            least_median_most=np.quantile(chances, [0, 0.5, 1]).round(3).tolist(),
        )
    study.figure("figure-12", figure, "Figure 12: inclusion probabilities")


def main() -> None:
    parser = argparse.ArgumentParser(description="Reproduces the paper's figures and tables.")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--drv", type=Path, help="the DRV answers, items in the paper's order")
    parser.add_argument("--abortion", type=Path, help="abortion_gss2018.csv")
    parser.add_argument("--datasets", type=int, default=100, help="for each arm of section 5")
    parser.add_argument("--draws", type=int, help="for each chain; by default, until converged")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    study = Study(given.out, {"seed": 1, "draws": given.draws, "threads": given.threads})
    figure_1(study)
    figure_2(study)
    for example, path in ((drv, given.drv), (abortion, given.abortion)):
        if path is None:
            print(f"Skipped {example.__name__}: give --{example.__name__} PATH")
        else:
            example(study, path)
    if given.datasets:
        simulation(study, given.datasets)


if __name__ == "__main__":
    main()
