"""Columns of labels (ids, item names, covariates), read without retyping them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.cells import Notation, stack
from lsirm.data.names import fold, tidy

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it is one-to-one
_LEADING_ZERO = re.compile(r"0\d+$")
_PROBE = 4096  # rows that show whether equal labels come in runs
_MOST_SLOTS = 1 << 20


@dataclass
class Labels:
    """A column as its distinct labels, in order of appearance, and a code per row (-1: empty)."""

    codes: NDArray[np.signedinteger]
    distinct: pd.Index
    groups: pd.CategoricalDtype | None = None  # if the source declares the column categorical

    def pick(self, rows: Any) -> Labels:
        return replace(self, codes=self.codes[rows])

    def to_index(self) -> pd.Index:
        """One label per row."""
        if (self.codes < 0).any():
            gapped: pd.Index = pd.Index(pd.Series(self.distinct).reindex(self.codes))
            return gapped
        return self.distinct.take(self.codes)

    def renamed(self, names: list[Any]) -> Labels:
        """With a new name for each label; equal names merge, and None empties a cell."""
        codes, distinct = pd.factorize(pd.Index(names))
        if len(distinct) == len(names):
            return Labels(self.codes, pd.Index(distinct))
        return Labels(np.append(codes, -1).astype(np.int32)[self.codes], pd.Index(distinct))

    def ignoring_case(self) -> Labels:
        """As text, with the spellings of one label merged into the least of them."""
        texts = [tidy(label) for label in self.distinct.tolist()]
        least = {fold(text): text for text in sorted(texts, reverse=True)}
        return self.renamed([least[fold(text)] for text in texts])

    def typed(self, notation: Notation) -> pd.Index:
        """One value per row: numbers if all are, and none has a leading zero; otherwise text."""
        if self.distinct.inferred_type != "string":
            return self.to_index()
        texts = self.distinct.tolist()
        meanings = [notation.meaning(text) for text in texts]
        if any(isinstance(m, str) for m in meanings) or any(map(_LEADING_ZERO.match, texts)):
            kept = [None if m is None else text for m, text in zip(meanings, texts, strict=True)]
            return self.renamed(kept).ignoring_case().to_index()
        return _whole(self.renamed(meanings).to_index().astype(float))

    def as_covariate(self, notation: Notation) -> pd.Index:
        """As `typed`, but declared groups stay groups, in their order, even if they are numbers."""
        if self.groups is None:
            return self.typed(notation)
        levels = _whole(self.groups.categories)
        if levels.dtype.kind not in "iuf":
            levels = pd.Index([name for name in dict.fromkeys(map(tidy, levels)) if name])
        places = pd.Index(list(map(tidy, levels))).get_indexer(self.distinct.map(tidy))
        codes = np.append(places, -1)[self.codes]
        return pd.CategoricalIndex(pd.Categorical.from_codes(codes, levels, self.groups.ordered))


class LabelCollector:
    """Gathers a column of labels chunk by chunk.

    Text files deliver labels as fixed-width bytes, which are handled here as integers: making a
    string for every row would cost more than the whole read. Rows first get provisional codes,
    several of which may stand for one label; `finish` merges them.
    """

    def __init__(self) -> None:
        self._labels: list[Any] = []
        self._runs: list[tuple[NDArray[Any], NDArray[np.intp] | None]] = []  # codes, lengths
        self._rows = 0
        self._count = 0
        # Labels met before, a column for each slot. The top bits of a label's hash choose the slot.
        # Row 0 holds the other bits and then the code, so a short label costs one visit to memory.
        # The other rows hold its further integers, given which the hash settles the first.
        self._cache = np.empty((0, 0), np.uint64)

    def add(self, column: pd.Series[Any]) -> None:
        lengths = None
        if column.dtype.kind != "S":
            codes = self._register(*pd.factorize(column, use_na_sentinel=False))
        elif _comes_in_runs(packed := _pack(column.to_numpy())):
            starts = np.append(0, np.flatnonzero(_differ(packed[:, 1:], packed[:, :-1])) + 1)
            codes = self._register(np.arange(len(starts)), _unpack(packed[:, starts]))
            lengths = np.diff(starts, append=len(column))
        else:
            codes = self._look_up(packed)
        self._runs.append((codes.astype(np.min_scalar_type(self._count)), lengths))
        self._rows += len(column)

    def _register(self, codes: NDArray[np.intp], labels: Any) -> NDArray[np.int32]:
        self._labels.append(labels)
        self._count += len(labels)
        return (codes + (self._count - len(labels))).astype(np.int32)

    def _look_up(self, packed: NDArray[np.uint64]) -> NDArray[np.int32]:
        if len(self._cache) != len(packed):
            size = min(_MOST_SLOTS, 8 << packed.shape[1].bit_length())
            self._cache = np.full((len(packed), size), ~np.uint64(0))
        no_code = self._cache.shape[1] - 1  # all ones, as in an empty slot
        hashes = packed[0] * _MIXER
        for eight_bytes in packed[1:]:
            hashes = (hashes ^ eight_bytes) * _MIXER
        slots = (hashes >> (64 - no_code.bit_length())).view(np.int64)
        hashes <<= no_code.bit_length()
        cached = self._cache.take(slots, axis=1, mode="wrap")
        cached[0] ^= hashes  # leaves the code alone where the rest of the hash agrees
        missed = cached[0] >= no_code
        if len(packed) > 1:
            missed |= _differ(cached[1:], packed[1:])
        codes: NDArray[np.int32] = cached[0].astype(np.int32)
        if len(new := np.flatnonzero(missed)):
            local, first = _number(packed[:, new])
            codes[new] = self._register(local, _unpack(packed[:, new[first]]))
            rows = new[first][codes[new[first]] < no_code]
            entries = hashes[rows] | codes[rows].astype(np.uint64)
            self._cache[0, slots[rows]] = entries
            # Where labels compete for a slot, all of it must come from the row that won.
            rows = rows[self._cache[0, slots[rows]] == entries]
            self._cache[1:, slots[rows]] = packed[1:, rows]
        return codes

    def finish(self) -> Labels:
        if all(isinstance(part, np.ndarray) for part in self._labels):
            raw = stack(self._labels)
            merged, first = _number(_pack(raw))
            labels = _decode(raw[first])
        else:
            parts = [
                pd.Index([cell.decode() for cell in part]) if isinstance(part, np.ndarray) else part
                for part in self._labels
            ]
            merged, distinct = pd.factorize(parts[0].append(parts[1:]))
            labels = _tidied(Labels(np.arange(len(distinct), dtype=np.int32), pd.Index(distinct)))
        final = np.append(labels.codes, np.int32(-1))[merged]
        codes: NDArray[Any] = np.empty(self._rows, np.int16 if len(final) < 2**15 else np.int32)
        row = 0
        for provisional, lengths in self._runs:
            part = final.take(provisional)
            part = part if lengths is None else np.repeat(part, lengths)
            codes[row : row + len(part)] = part
            row += len(part)
        return Labels(codes, labels.distinct)


def _whole(labels: pd.Index) -> pd.Index:
    """Whole numbers as integers: SPSS and R store an id of 7 as 7.0."""
    if labels.dtype.kind == "f":
        values = labels.to_numpy(float, na_value=np.nan)
        if ((values == np.trunc(values)) & (np.abs(values) < 2**53)).all():
            return labels.astype(np.int64)
    return labels


def _tidied(labels: Labels) -> Labels:
    if labels.distinct.dtype.kind != "O" or getattr(labels.distinct, "ordered", False):
        return Labels(labels.codes, _whole(labels.distinct))
    cells = [c.decode() if isinstance(c, bytes) else c for c in labels.distinct.tolist()]
    return labels.renamed([(tidy(c) or None) if isinstance(c, str) else c for c in cells])


def _decode(raw: NDArray[np.bytes_]) -> Labels:
    codes = np.arange(len(raw), dtype=np.int32)
    labels = Labels(codes, pd.Index(list(map(bytes.decode, raw.tolist())), dtype=str))
    octets = raw.view(np.uint8)
    # Nothing needs tidying in ASCII labels without spaces or apostrophes.
    plain = ((octets == 0) | ((octets > ord("'")) & (octets < 127))).all() and (raw != b"").all()
    return labels if plain else _tidied(labels)


def _pack(raw: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Labels as columns of integers, eight bytes each, without the rows that are all padding."""
    packed = np.ascontiguousarray(raw).view(np.uint64).reshape(len(raw), -1).T
    while len(packed) > 1 and not packed[-1].max():
        packed = packed[:-1]
    return packed


def _unpack(packed: NDArray[np.uint64]) -> NDArray[np.bytes_]:
    return np.ascontiguousarray(packed.T).view(f"S{8 * len(packed)}").ravel()


def _differ(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return reduce(np.logical_or, map(np.not_equal, left, right))


def _comes_in_runs(packed: NDArray[np.uint64]) -> bool:
    probe = packed[:, :_PROBE]
    return bool(4 * np.count_nonzero(_differ(probe[:, 1:], probe[:, :-1])) < probe.shape[1])


def _number(packed: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Codes in order of appearance, and where each first appears."""
    # pandas hashes integers too simply for packed text, so mix their bits first.
    codes, _ = pd.factorize(packed[0] * _MIXER)
    for eight_bytes in packed[1:]:
        more, distinct = pd.factorize(eight_bytes * _MIXER)
        codes, _ = pd.factorize(codes * len(distinct) + more)
    return codes, np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
