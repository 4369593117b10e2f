"""What a reader of a fit must be told about its data and its map."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lsirm._arrays import Booleans, Doubles, Integers
from lsirm._messages import listing
from lsirm.data import linked_groups
from lsirm.model import Design
from lsirm.model.design import is_nominal
from lsirm.model.families import FAMILIES
from lsirm.sampling.alignment import Frame
from lsirm.sampling.job import Job
from lsirm.sampling.record import Record
from lsirm.sampling.search import Map, is_wide, moved_items

_RARE = 5  # answers in a category
_ANSWERS_FOR_DIRECTIONS = 100_000
_TOO_CLOSE = 3.0  # log units
_ANSWERS_PER_PARAMETER = 150  # of an item, for a normal approximation


def data_warnings(job: Job) -> list[str]:
    design, counts = job.design, job.coded.counts
    items, sizes = np.array(design.items), np.array([len(c.categories) for c in design.codings])
    constant = (sizes > 0) & ((counts > 0).sum(axis=1) == 1)
    for item in np.flatnonzero((sizes == 0) & (counts[:, 0] > 0)).tolist():
        constant[item] = design.codings[item].constant
    notes = []
    if constant.any():
        notes.append(
            f"Everyone gave the same answer to {listing(items[constant])}. Constant items are "
            "kept, but their estimates rest on the prior."
        )
    if design.unanswered:
        notes.append(
            f"Nobody answered {listing(design.unanswered)}. Such items keep their prior and stay "
            "out of the convergence checks."
        )
    by_category = [FAMILIES[c.family].by_category for c in design.codings]
    rare = (counts < _RARE) & (np.arange(counts.shape[1]) < sizes[:, None])
    rare &= (by_category & ~constant & counts.any(axis=1))[:, None]
    if rare.any():
        cells = [
            f"{design.codings[item].categories[k]} of {items[item]} ({counts[item, k] or 'unused'})"
            for item, k in np.argwhere(rare)
        ]
        notes.append(
            f"Categories with fewer than {_RARE} answers are kept as they are, and rest mostly on "
            f"the prior: {listing(cells)}."
        )
    groups = linked_groups(job.responses)
    if groups.max() > 0:
        members = (f"({listing(items[groups == k], 3)})" for k in range(min(groups.max() + 1, 9)))
        notes.append(
            f"The items form {groups.max() + 1:,} groups that share no respondents, so their "
            f"scales are not linked except through the prior: {listing(members)}."
        )
    return notes


def model_notes(job: Job) -> list[str]:
    design, notes = job.design, list(job.responses.notes)
    if weak := np.array(design.traits.names)[design.traits.too_few_items].tolist():
        notes.append(
            f"Too few items measure {listing(weak, 20)}: a trait needs three, or two if it is "
            "correlated with another. Its slopes were fixed at 1."
        )
    if reversed_items := _reversed_items(job):
        notes.append(
            f"Possibly reversed, since they run against the rest of their trait: "
            f"{listing(reversed_items, 20)}. If so, use read(reverse=...)."
        )
    each = job.answers / np.count_nonzero(job.responses.answered)
    if design.model.dims and not design.anchor and each <= design.model.dims + 1:
        notes.append(
            f"Respondents gave {each:.1f} answers on average, too few to tell a position from an "
            "ability. The map, gamma and the level of easiness rest largely on the priors."
        )
    if design.anchor:
        notes.append(
            f"Anchored on {len(design.anchor.rows):,} common items, held at an earlier fit's means."
        )
    return notes


def _reversed_items(job: Job) -> list[str]:
    """Judged on the answers, because fixed or positive slopes cannot show a reversal."""
    design, source = job.design, job.responses.values
    if design.model.has_factors:
        return []
    step = job.answers // _ANSWERS_FOR_DIRECTIONS + 1
    if isinstance(source, np.ndarray):
        table = job.coded.values.reshape(source.shape)[::step]
        rows, items = np.nonzero(~np.isnan(table))
        scores = table[rows, items].astype(np.float64)
    else:
        some = type(source)((job.coded.values, source.indices, source.indptr), source.shape)
        cells = some[::step].tocoo()
        rows, items = cells.row.astype(np.intp), cells.col.astype(np.intp)
        scores = cells.data.astype(np.float64)
    count = len(design.items)
    answered = np.maximum(np.bincount(items, minlength=count), 1)
    scores -= (np.bincount(items, scores, count) / answered)[items]
    scores /= np.sqrt(np.bincount(items, scores**2, count) / answered + 1e-12)[items]
    ordered = np.array([not is_nominal(c) for c in design.codings])
    found = np.zeros(count, bool)
    for members in design.traits.loads.T[: len(design.traits)]:
        own = (members & ordered)[items]
        found |= _against_the_rest(rows[own], items[own], scores[own], count)
    return [design.items[item] for item in np.flatnonzero(found).tolist()]


def _against_the_rest(rows: Integers, items: Integers, scores: Doubles, count: int) -> Booleans:
    def agreement(weights: Doubles) -> Doubles:
        """How many standard errors each item's covariance with the rest lies above 0."""
        weighted = scores * weights[items]
        products = scores * (np.bincount(rows, weighted)[rows] - weighted)
        errors = np.sqrt(np.bincount(items, products**2, count) + 1e-12)
        return np.asarray(np.bincount(items, products, count) / errors)

    against = agreement(np.ones(count)) < -2
    if not against.any():
        return against
    # Reversed items blur the plain sum, so weigh each item by its agreement until that settles.
    weights = np.where(against, -1.0, 1.0)
    for _ in range(4):
        weights = np.tanh(agreement(weights) / 3)
    final = agreement(weights)
    if np.sign(final).sum() < 0:  # the majority sets the direction
        return final > 3
    return against & (final < -3)


def map_table(design: Design, maps: list[Map]) -> pd.DataFrame:
    frame, best = Frame(design), maps[0]
    rows = [(0.0, len(best.ends), "")] if design.model.dims else []
    for rival in maps[1:]:
        moved = ", ".join(design.items[item] for item in moved_items(frame, rival, best))
        rows.append((best.log_density - rival.log_density, len(rival.ends), moved))
    table = pd.DataFrame(rows, columns=["gap", "starts", "differing_items"]).rename_axis("map")
    return table.astype({"gap": float, "starts": int, "differing_items": str})


def map_notes(job: Job, maps: list[Map]) -> list[str]:
    design, best, notes = job.design, maps[0], []
    if close := [rival for rival in maps[1:] if best.log_density - rival.log_density < _TOO_CLOSE]:
        frame = Frame(design)
        moved = dict.fromkeys(item for rival in close for item in moved_items(frame, rival, best))
        notes.append(
            f"A rival map is too close to call, {best.log_density - close[0].log_density:.1f} log "
            "units behind. These items have a second home, so do not rely on their place: "
            f"{listing((design.items[item] for item in moved), 20)}."
        )
    if len(maps) > 1 and len(best.ends) == 1:
        notes.append(
            f"Only one of {sum(len(found.ends) for found in maps)} starts reached this map, so a "
            "better one may exist. Search further with more starts."
        )
    if design.model.dims and is_wide(job):
        notes.append(
            "With more items than respondents, maps cannot be ranked. Each chain began at a "
            "random map of its own, and R-hat shows whether they agree."
        )
    return notes


def approximation_notes(job: Job, record: Record, dense_information: bool) -> list[str]:
    design, notes = job.design, []
    answered = design.answered_items
    needed = _ANSWERS_PER_PARAMETER * np.diff(design.slots.rows)[answered]
    vague = job.coded.counts.sum(axis=1)[answered] < needed
    if design.model.dims:  # a position that the prior still shapes is far from normal
        spread = record.values[..., design.slots.positions[answered]].std(axis=(0, 1)).max(axis=1)
        vague |= spread > 0.25 * design.model.priors.item_position
    if vague.mean() > 0.1:
        notes.append(
            "The sample is too small for this approximation: the data say too little about "
            f"{listing(design.items[item] for item in answered[vague])}. Use method='hmc'."
        )
    if not dense_information:
        notes.append(
            "With this many parameters the standard errors ignore how items depend on each other, "
            "and are somewhat too small."
        )
    return notes
