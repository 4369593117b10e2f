"""`check`: what was understood of the data, and what looks wrong, before any fit."""

from __future__ import annotations

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.cells import NotItemsError
from lsirm.data.limits import MAX_CATEGORIES
from lsirm.data.links import linked_groups
from lsirm.data.names import as_list, fold, quoted
from lsirm.data.reading import as_responses, read
from lsirm.data.responses import Category, Responses, row_blocks

_USUAL_CODES = {-9999, -999, -99, -98, -9, -8, -7, -1, 7, 8, 9, 77, 88, 97, 98, 99, 998, 999, 9999}
_ID_NAME = re.compile(r"(.*[ _.])?id|(respondent|student|person|subject|participant|case).*|name")
_COVARIATE_NAME = re.compile(
    r"age|sex|gender|group|country|school|class|grade|booklet|form|weight|education|total|sum"
)


@dataclass(frozen=True)
class Finding:
    """One thing to look at: its kind, what to do in plain words, and the items it concerns."""

    kind: str
    message: str
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class DataCheck:
    """A description of response data. Print it, or take `to_dict()` for JSON.

    Attributes:
        categories: Each item's observed answers; None where there are too many to be categories.
        missing_by_item: The share of respondents without an answer to each item.
        notes: What the reader decided.
        findings: What deserves a look before fitting.
    """

    respondents: int
    items: int
    answers: int
    missing_share: float
    empty_rows: int
    categories: dict[str, list[Category] | None]
    missing_by_item: dict[str, float]
    covariates: list[str]
    traits: list[str]
    notes: list[str]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types."""
        findings = [{**asdict(each), "items": list(each.items)} for each in self.findings]
        return {**vars(self), "findings": findings}

    def __str__(self) -> str:
        lines = [
            f"{self.respondents:,} respondents and {self.items:,} items: {self.answers:,} answers, "
            f"{self.missing_share:.1%} missing."
        ]
        scales = defaultdict(list)
        for item, values in self.categories.items():
            if values is None or len(values) > 12:
                scales["many different values"].append(item)
            else:
                scales[", ".join(map(str, values)) or "no answers"].append(item)
        ranked = sorted(scales.items(), key=lambda scale: -len(scale[1]))
        for scale, items in ranked[:8]:
            lines.append(f"  {_count(len(items), 'item')} with {scale} ({quoted(items, 3)})")
        if rest := sum(len(items) for _, items in ranked[8:]):
            lines.append(f"  {_count(rest, 'item')} with other answers")
        if self.missing_share:
            shares = self.missing_by_item.values()
            lines.append(f"Items lack from {min(shares):.1%} to {max(shares):.1%} of answers.")
        if self.covariates:
            lines.append(f"Covariates: {quoted(self.covariates)}.")
        if self.traits:
            lines.append(f"Traits of the Q-matrix: {quoted(self.traits)}.")
        lines += [*self.notes, "", "To look at:" if self.findings else "Nothing looks wrong."]
        lines += [
            textwrap.fill(f"- {f.message}", 100, subsequent_indent="  ") for f in self.findings
        ]
        return "\n".join(lines)

    __repr__ = __str__


@dataclass(frozen=True)
class _Item:
    name: str
    values: NDArray[np.float64]  # distinct and ascending; positions if the item has categories
    counts: NDArray[np.int64]
    labelled: bool

    @property
    def is_scale(self) -> bool:
        """Whether the answers are a few whole numbers."""
        return not self.labelled and 0 < len(self.values) <= 15 and not (self.values % 1).any()


def check(data: Any, **options: Any) -> DataCheck:
    """Describe response data and point out likely mistakes.

    Args:
        data: `Responses`, or anything that `read` takes.
        **options: The options of `read`.
    """
    responses, findings = _read_leniently(data, options)
    items = list(_tally(responses))
    answered, respondents = responses.answered, len(responses)
    strangers = list(_strangers(items, responses))
    not_items = {name for finding in strangers for name in finding.items}
    real = [item for item in items if item.name not in not_items]
    findings += [*strangers, *_missing_codes(real), *_idle(real, responses, answered)]
    findings += [*_zero_rows(responses, real), *_unlinked(responses, real)]
    return DataCheck(
        respondents=respondents,
        items=len(items),
        answers=int(answered.sum()),
        missing_share=float(1 - answered.sum() / (respondents * len(items))),
        empty_rows=int((answered == 0).sum()),
        categories={item.name: _observed(item, responses) for item in items},
        missing_by_item={item.name: float(1 - item.counts.sum() / respondents) for item in items},
        covariates=[] if responses.covariates is None else list(responses.covariates.columns),
        traits=[] if responses.q is None else list(responses.q.columns),
        notes=list(responses.notes),
        findings=findings,
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _read_leniently(data: Any, options: dict[str, Any]) -> tuple[Responses, list[Finding]]:
    """Read, setting aside the columns of free text for which `read` would refuse the data."""
    try:
        return read(data, **options) if options else as_responses(data), []
    except NotItemsError as error:
        try:
            aside = [*as_list(options.get("covariates")), *error.columns]
            responses = read(data, **{**options, "covariates": aside})
        except ValueError:
            raise error from None
        return responses, [Finding("likely_id", str(error), error.columns)]


def _tally(responses: Responses) -> Iterator[_Item]:
    values = responses.values
    if isinstance(values, np.ndarray):
        columns = list(values.T)
    else:
        by_item = values.tocsc()
        columns = np.split(by_item.data, by_item.indptr[1:-1])
    for name, column in zip(responses.items, columns, strict=True):
        distinct, counts = np.unique(column, return_counts=True)
        given = ~np.isnan(distinct)
        yield _Item(
            name, distinct[given].astype(float), counts[given], name in responses.categories
        )


def _observed(item: _Item, responses: Responses) -> list[Category] | None:
    if item.labelled:
        return [responses.categories[item.name][int(at)] for at in item.values]
    if len(item.values) > MAX_CATEGORIES:
        return None
    return [int(value) if value.is_integer() else value for value in item.values.tolist()]


def _strangers(items: list[_Item], responses: Responses) -> Iterator[Finding]:
    """Columns that are unlike the items around them."""
    typical = np.median([len(item.values) for item in items if len(item.values)])
    mostly_text = 2 * len(responses.unordered) > len(items)
    ids, covariates = [], []
    for item in items:
        name, distinct = fold(item.name), len(item.values)
        varied = distinct > max(12, 3 * typical) and typical <= 15
        unique = distinct == len(responses) > 2 and not (item.values % 1).any()
        if (unique and distinct > 2 * typical) or (_ID_NAME.fullmatch(name) and distinct > 12):
            ids.append(item.name)
        elif (
            varied
            or _COVARIATE_NAME.fullmatch(name)
            or (item.name in responses.unordered and not mostly_text)
        ):
            covariates.append(item.name)
    if ids:
        message = (
            f"Likely an id and not an item: {quoted(ids)}. Name it with id=; or, if each row is "
            "one answer, pass long=(respondent, item, response)."
        )
        yield Finding("likely_id", message, tuple(ids))
    if covariates:
        message = (
            f"Likely covariates and not items: {quoted(covariates)}. "
            "Name them with covariates=, or the items with items=."
        )
        yield Finding("likely_covariate", message, tuple(covariates))


def _missing_codes(items: list[_Item]) -> Iterator[Finding]:
    """Usual missing codes that stand apart from an item's other answers."""
    scales = [item for item in items if item.is_scale]
    pooled: Counter[float] = Counter()
    for item in scales:
        pooled.update(dict(zip(item.values.tolist(), item.counts.tolist(), strict=True)))
    ordinary = [value for value in pooled if value not in _USUAL_CODES] or [0.0]
    low, high = min(ordinary), max(ordinary)
    while high + 1 in pooled:  # 7, 8 and 9 are answers on a scale that runs up to them
        high += 1
    codes = {v for v in pooled if v in _USUAL_CODES and not low <= v <= high}
    # A scale from -1 to 1 looks like binary answers with a code, and is reported as such.
    if low == 0 and high in (4, 5, 6, 7) and pooled[0] < 0.25 * min(pooled[1], pooled[2]):
        codes.add(0)
    suspects = defaultdict(list)
    for item in items:
        found = codes.intersection(item.values.tolist()) if item.is_scale else _outlying_codes(item)
        for code in found:
            suspects[int(code)].append(item)
    for code, holders in sorted(suspects.items()):
        times = sum(int(item.counts[item.values == code].sum()) for item in holders)
        names = tuple(item.name for item in holders)
        message = (
            f"{code} is likely a missing code: it stands apart from the other answers, "
            f"{_count(times, 'time')} in {quoted(names, 3)}. If so, pass missing=[{code}]."
        )
        yield Finding("likely_missing_code", message, names)


def _outlying_codes(item: _Item) -> set[float]:
    """Usual codes that lie further from an item's measurements than those are spread."""
    usual = np.isin(item.values, list(_USUAL_CODES))
    rest = item.values[~usual]
    if item.labelled or len(rest) < 10:
        return set()
    spread = rest[-1] - rest[0]
    apart = (item.values < rest[0] - spread) | (item.values > rest[-1] + spread)
    return set(item.values[apart].tolist())


def _idle(
    items: list[_Item], responses: Responses, answered: NDArray[np.int64]
) -> Iterator[Finding]:
    """Items and respondents that carry no information, and text without an order."""
    if names := tuple(item.name for item in items if len(item.values) == 1):
        message = f"Constant items, which everyone answered alike: {quoted(names)}."
        yield Finding("constant_items", message, names)
    if names := tuple(item.name for item in items if not len(item.values)):
        yield Finding("unanswered_items", f"Items that nobody answered: {quoted(names)}.", names)
    if names := tuple(item.name for item in items if item.name in responses.unordered):
        message = (
            f"Text answers without an order: {quoted(names)}. Unless the model is nominal, "
            "score them with key= or order them with categories=."
        )
        yield Finding("unordered_items", message, names)
    if len(empty := np.flatnonzero(answered == 0)):
        rows = ", ".join(map(str, empty[:6] + 1)) + (", ..." if len(empty) > 6 else "")
        message = (
            f"{_count(len(empty), 'empty row')}, kept as respondents without answers (rows {rows})."
        )
        yield Finding("empty_rows", message)


def _zero_rows(responses: Responses, items: list[_Item]) -> Iterator[Finding]:
    """A spike at a score of 0: real scores thin out towards it, blanks scored as wrong do not."""
    scored = [i.name for i in items if i.is_scale and i.values[0] >= 0 and i.values[-1] <= 4]
    if len(scored) < 5 or 2 * len(scored) < len(items):
        return
    values = _of_items(responses, scored).values
    if isinstance(values, np.ndarray):
        blocks = [(values[rows] > 0, values[rows] >= 0) for rows in row_blocks(values.shape)]
        right, given = (np.concatenate([b[k].sum(axis=1) for b in blocks]) for k in (0, 1))
    else:
        right, given = (values > 0).sum(axis=1), np.diff(values.indptr)
    none, one, two = np.bincount(right[given >= 5], minlength=3)[:3]
    # Where scores pile up at the floor, 0 may exceed 1 by as much as 1 exceeds 2.
    expected = max(one, 1) * max(1.0, one / max(two, 1))
    if none > 1.5 * expected + 3 * np.sqrt(expected):
        message = (
            f"{none:,} respondents have 0 on every item, but only {one:,} have one answer above "
            "0. Blank forms may have been scored as wrong; if so, make those answers missing."
        )
        yield Finding("zero_rows", message)


def _of_items(responses: Responses, names: list[str]) -> Responses:
    if len(names) == responses.shape[1]:
        return responses
    values = responses.values[:, responses.items.get_indexer(pd.Index(names))]
    return Responses(values, pd.Index(names), responses.respondents)


def _unlinked(responses: Responses, items: list[_Item]) -> Iterator[Finding]:
    if not items:
        return
    # An id column left among the items would seem to link every booklet.
    responses = _of_items(responses, [item.name for item in items])
    groups = linked_groups(responses)
    if (count := groups.max() + 1) > 1:
        shown = "; ".join(quoted(responses.items[groups == g], 3) for g in range(min(count, 4)))
        message = (
            f"The items fall into {count:,} unlinked groups that share no respondents, so their "
            f"scales cannot be compared: {shown}. Add common items, or fit each group alone."
        )
        yield Finding("unlinked_groups", message, tuple(responses.items[groups > 0]))
