"""Columns of labels (ids, item names, covariates), read without retyping them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lsirm.data.cells import Notation, stack
from lsirm.data.names import fold, tidy

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it is one-to-one
_LEADING_ZERO = re.compile(r"0\d+$")
_PROBE = 8192


@dataclass
class Labels:
    """A column as its distinct labels, in order of appearance, and a code per row (-1: empty)."""

    codes: NDArray[np.int32]
    distinct: pd.Index

    def pick(self, rows: Any) -> Labels:
        return Labels(self.codes[rows], self.distinct)

    def to_index(self) -> pd.Index:
        """One label per row."""
        if (self.codes < 0).any():
            return pd.Index(pd.Series(self.distinct).reindex(self.codes))
        return self.distinct[self.codes]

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


class LabelCollector:
    """Gathers a column of labels chunk by chunk.

    Text files deliver labels as fixed-width bytes, which are numbered here as integers: making a
    string for every row would cost more than the whole read.
    """

    def __init__(self) -> None:
        self._labels: list[Any] = []
        self._codes: list[NDArray[Any]] = []

    def add(self, column: pd.Series[Any]) -> None:
        if column.dtype.kind == "S":
            codes, labels = _thin_out(column.to_numpy())
            self._labels.append(labels)
        else:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            self._labels.append(distinct)
        self._codes.append(codes.astype(np.min_scalar_type(len(self._labels[-1]))))

    def finish(self) -> Labels:
        starts = np.cumsum([0, *map(len, self._labels)])
        if all(isinstance(part, np.ndarray) for part in self._labels):
            raw = stack(self._labels)
            overall, first = _number(raw)
            labels = _decode(raw[first])
        else:
            parts = [
                pd.Index([cell.decode() for cell in part]) if isinstance(part, np.ndarray) else part
                for part in self._labels
            ]
            overall, distinct = pd.factorize(parts[0].append(parts[1:]))
            labels = _tidied(Labels(np.arange(len(distinct), dtype=np.int32), pd.Index(distinct)))
        final = np.append(labels.codes, np.int32(-1))[overall]
        codes = np.empty(sum(map(len, self._codes)), np.int32)
        row = 0
        for start, local in zip(starts, self._codes, strict=False):
            codes[row : row + len(local)] = final[start:].take(local)
            row += len(local)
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


def _as_integers(raw: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    return raw.view(np.uint64).reshape(len(raw), raw.itemsize // 8)


def _number(raw: NDArray[np.bytes_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Codes in order of appearance, and the row at which each first appears."""
    first, *others = _as_integers(raw).T
    # pandas hashes integers too simply for packed ASCII, so mix their bits first.
    codes, _ = pd.factorize(first * _MIXER, size_hint=_PROBE)
    for eight_bytes in others:
        more, distinct = pd.factorize(eight_bytes * _MIXER, size_hint=_PROBE)
        codes, _ = pd.factorize(codes * len(distinct) + more, size_hint=_PROBE)
    highest = np.maximum.accumulate(codes)
    return codes, np.searchsorted(highest, np.arange(highest[-1] + 1 if len(raw) else 0))


def _thin_out(raw: NDArray[np.bytes_]) -> tuple[NDArray[Any], NDArray[np.bytes_]]:
    """Fewer labels, where that is cheap, and each row's position among them."""
    integers = _as_integers(np.ascontiguousarray(raw))
    used = integers.shape[1]
    while used > 1 and not integers[:, used - 1].any():
        used -= 1
    raw = np.ascontiguousarray(integers[:, :used]).view(f"S{8 * used}").ravel()
    probe = raw[:_PROBE]
    if 4 * np.count_nonzero(probe[1:] != probe[:-1]) < len(probe):
        changes = np.zeros(len(raw), bool)
        for eight_bytes in _as_integers(raw).T:
            changes[1:] |= eight_bytes[1:] != eight_bytes[:-1]
        starts = np.append(0, np.flatnonzero(changes))
        return np.cumsum(changes, dtype=np.int32), raw[starts]
    if len(_number(probe)[1]) < 0.9 * len(probe):
        codes, first = _number(raw)
        return codes, raw[first]
    return np.arange(len(raw)), raw
