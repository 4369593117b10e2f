"""A fit as one netCDF file in ArviZ's layout of groups. docs/saved-fits.md lists them."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lsirm import __version__
from lsirm._files import replacing
from lsirm.data import Responses
from lsirm.model import Design

FORMAT = 2
_TABLES = ("items", "diagnostics", "maps")


def write(parts: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    responses: Responses = parts["responses"]
    settings = {
        "design": parts["design"].to_dict(),
        "notes": list(parts["notes"]),
        "sampler": dict(parts["sampler"]),
        "categories": dict(responses.categories),
        "key": dict(responses.key),
        "unordered": sorted(responses.unordered),
        "data_notes": list(responses.notes),
        "recoded": list(responses.recoded),
    }
    header = {
        "lsirm_format": FORMAT,
        "lsirm_version": __version__,
        "settings": json.dumps(settings),
    }
    frames = {name: parts[name] for name in (*_TABLES, "respondents")} | {"q": responses.q}
    if responses.covariates is not None:
        frames["covariates"] = responses.covariates.reset_index(drop=True)
    groups = {
        "/": xr.Dataset(attrs=header),
        "posterior": parts["draws"],
        "sample_stats": parts["sample_stats"],
        # Labels can be of any type, so they are stored once, with the table of respondents.
        "respondent_draws": parts["respondent_draws"].drop_vars("respondent"),
        "observed_data": _answers_to_group(responses),
        "state": _state_to_group(parts["state"]),
        **{name: _frame_to_group(frame) for name, frame in frames.items() if frame is not None},
    }
    with replacing(path) as draft:
        xr.DataTree.from_dict(groups).to_netcdf(draft, engine="h5netcdf")


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not Path(path).exists():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            version = tree.attrs["lsirm_format"]
            if version <= FORMAT:
                return _parts(tree)
    except (OSError, KeyError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{path} is not a whole fit saved by lsirm: it is cut short, damaged or another kind "
            "of file. Copy it again, or save the fit again."
        ) from error
    raise ValueError(
        f"{path} has format {version}, and this lsirm reads up to {FORMAT}. Upgrade lsirm."
    )


def _parts(tree: xr.DataTree) -> dict[str, Any]:
    settings = json.loads(tree.attrs["settings"])
    groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
    design, respondents = (
        Design.from_dict(settings["design"]),
        _group_to_frame(groups["respondents"]),
    )
    labels = respondents.index
    responses = Responses(
        _group_to_answers(groups["observed_data"], len(design.items)),
        pd.Index(design.items),
        labels,
        {item: tuple(codes) for item, codes in settings["categories"].items()},
        settings["key"],
        _group_to_frame(groups["q"]) if "q" in groups else None,
        _group_to_frame(groups["covariates"]).set_axis(labels) if "covariates" in groups else None,
        frozenset(settings["unordered"]),
        tuple(settings["data_notes"]),
        tuple(settings["recoded"]),
    )
    flat_labels = labels.to_flat_index().rename(None)
    return {name: _group_to_frame(groups[name]) for name in _TABLES} | {
        "design": design,
        "responses": responses,
        "draws": groups["posterior"],
        "respondent_draws": groups["respondent_draws"].assign_coords(respondent=flat_labels),
        "respondents": respondents,
        "notes": settings["notes"],
        "sampler": settings["sampler"],
        "sample_stats": groups["sample_stats"],
        "state": _group_to_state(groups["state"]),
    }


def _state_to_group(state: Mapping[str, Any]) -> xr.Dataset:
    """As one NumPy archive, since every netCDF variable and dimension costs milliseconds."""
    archive = io.BytesIO()
    np.savez(archive, **state)
    return _arrays_to_group({"npz": np.frombuffer(archive.getbuffer(), np.uint8)})


def _group_to_state(group: xr.Dataset) -> dict[str, Any]:
    if "npz" not in group:  # format 1
        return {str(name): array.values for name, array in group.items()}
    with np.load(io.BytesIO(group["npz"].values.data), allow_pickle=False) as archive:
        return dict(archive)


def _arrays_to_group(arrays: Mapping[str, Any]) -> xr.Dataset:
    return xr.Dataset({n: ([f"{n}_{k}" for k in range(np.ndim(a))], a) for n, a in arrays.items()})


def _answers_to_group(responses: Responses) -> xr.Dataset:
    values = responses.values
    if not isinstance(values, np.ndarray):
        parts = {"answer": values.data, "column": values.indices, "row_start": values.indptr}
        return _arrays_to_group(parts)
    group = xr.Dataset(
        {"answer": (("respondent", "item"), values)}, {"item": list(responses.items)}
    )
    group["answer"].encoding = {"zlib": True, "complevel": 1}
    return group


def _group_to_answers(group: xr.Dataset, items: int) -> Any:
    if "column" not in group:
        return group["answer"].values
    from scipy.sparse import csr_array

    answers, columns, starts = (group[name].values for name in ("answer", "column", "row_start"))
    values = csr_array((answers, columns, starts), shape=(len(starts) - 1, items))
    values.check_format()  # the core trusts these indices
    return values


def _frame_to_group(frame: pd.DataFrame) -> xr.Dataset:
    """Columns go by number, since netCDF does not allow every name. Text is stored as codes."""
    index, ranged = frame.index, frame.index.equals(pd.RangeIndex(len(frame)))
    levels = [] if ranged else [index.get_level_values(k) for k in range(index.nlevels)]
    group = xr.Dataset()
    columns: list[Any] = [*levels, *(column for _, column in frame.items())]
    for number, column in enumerate(columns):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
            group[f"column{number}"] = ("row", column.to_numpy())
            continue
        coded = column.array if isinstance(column.array, pd.Categorical) else None
        codes, labels = (coded.codes, coded.categories) if coded is not None else column.factorize()
        about = {"labels": json.dumps(labels.tolist(), default=str), "type": str(column.dtype)}
        group[f"column{number}"] = ("row", codes, about)
    layout = {"rows": len(frame), "index": list(index.names), "columns": frame.columns.tolist()}
    return group.assign_attrs(layout=json.dumps(layout, default=str))


def _group_to_frame(group: xr.Dataset) -> pd.DataFrame:
    layout, columns = json.loads(group.attrs["layout"]), []
    for number in range(len(group)):
        stored = group[f"column{number}"]
        column = pd.Series(stored.values)
        if "labels" in stored.attrs:
            labels = pd.Index(json.loads(stored.attrs["labels"]), tupleize_cols=False)
            column = pd.Series(pd.Categorical.from_codes(stored.values, labels))
            column = column.astype(stored.attrs["type"])
        columns.append(column)
    levels, names = len(columns) - len(layout["columns"]), layout["index"]
    index: pd.Index = pd.RangeIndex(layout["rows"], name=names[0])
    if levels:
        index = pd.MultiIndex.from_arrays(columns[:levels], names=names)
        index = index if levels > 1 else index.get_level_values(0)
    data = dict(zip(layout["columns"], columns[levels:], strict=True))
    return pd.DataFrame(data, pd.RangeIndex(layout["rows"])).set_axis(index)
