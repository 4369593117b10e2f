"""`lsirm simulate` and `lsirm demo`."""

from __future__ import annotations

import secrets
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

from lsirm import estimation
from lsirm._messages import require_count
from lsirm.cli import inputs, outputs
from lsirm.cli.console import Console, Status
from lsirm.cli.fitting import deliver
from lsirm.data import Responses, read_q, write_table
from lsirm.data.limits import check_size
from lsirm.data.names import numbered_items
from lsirm.model import simulation

# Each topic's place on the demo's map, and its items.
_TOPICS = {
    "fractions": ((-1.3, 0.7), ("add", "compare", "divide", "simplify", "to decimals")),
    "algebra": ((1.3, 0.7), ("expand", "factorise", "inequality", "solve", "substitute")),
    "geometry": ((0.0, -1.4), ("angles", "area", "circles", "symmetry", "volume")),
}
_DEMO_STUDENTS = 600
_DEMO_TITLE = f"Simulated data: {_DEMO_STUDENTS} students on a mathematics test of three topics"


def simulate(arguments: Namespace, console: Console) -> Status:
    outputs.claim([arguments.out], arguments.overwrite, [arguments.q])
    outputs.claim([arguments.truth], arguments.overwrite, [arguments.q, arguments.out])
    q = None if arguments.q is None else read_q(arguments.q)
    count = arguments.items
    if count is None:
        count = 20 if q is None else len(q)
    require_count("items", count, 1)
    check_size(arguments.respondents, count, arguments.respondents * count)
    items = numbered_items(count) if q is None or q.index.name is None else q.index.tolist()
    true = dict(arguments.true or ())
    if settings := true.keys() & {"model", *vars(arguments)} - {"gamma", "path"}:
        raise ValueError(f"--true takes parameters, and {min(settings)} is a setting.")
    seed = secrets.randbits(32) if arguments.seed is None else arguments.seed
    require_count("seed", seed, 0)
    responses, truth = simulation.simulate(
        inputs.build_model(arguments, items, q),
        arguments.respondents,
        count,
        seed,
        categories=arguments.categories,
        missing=arguments.missing,
        **true,
    )
    outputs.write_file(arguments.out, partial(_write_responses, responses))
    if arguments.truth:
        outputs.write_file(arguments.truth, partial(truth.to_netcdf, engine="h5netcdf"))
    if responses.key:
        console.note("The keyed choice of each nominal item is 0.")
    files = [str(path) for path in (arguments.out, arguments.truth) if path]
    console.result(
        f"Simulated {responses!r} with seed {seed}: {', '.join(files)}",
        {"respondents": len(responses), "items": count, "seed": seed, "files": files},
    )
    return Status.DONE


def demo(arguments: Namespace, console: Console) -> Status:
    folder, data_file = arguments.out, arguments.out / "simulated_responses.csv"
    targets = [folder / name for name in (outputs.SAVED_FIT, *outputs.VIEWS)]
    outputs.claim([data_file, *targets], arguments.overwrite)
    places = {f"{topic}: {task}": at for topic, (at, tasks) in _TOPICS.items() for task in tasks}
    scatter = np.random.default_rng(1).normal(0, 0.3, (len(places), 2))
    responses, _ = simulation.simulate(
        respondents=_DEMO_STUDENTS,
        items=list(places),
        seed=1,
        item_position=np.array(list(places.values())) + scatter,
    )
    outputs.write_file(data_file, partial(_write_responses, responses))
    console.note(
        f"Fitting simulated answers ({data_file}). The model is not told the topics: "
        "on the map, items that the same students find easy lie together."
    )
    result = estimation.fit(responses, seed=1, progress=console.progress)
    return deliver(result, folder, console, _DEMO_TITLE)


def _write_responses(responses: Responses, path: Path) -> None:
    table = responses.to_frame().convert_dtypes()  # so that 1 is not written as 1.0
    if responses.covariates is not None:
        table = table.join(responses.covariates)
    # Row numbers under no name, as R and pandas write them: a row without answers stays a row.
    write_table(table, path, index=bool((responses.answered == 0).any()))
