import inspect
import json
import os
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import lsirm
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lsirm.cli import main, outputs
from lsirm.cli.parser import build_parser
from lsirm.estimation.fitting import fit_quietly

QUICK = "--draws 20 --chains 2 --starts 1 --seed 1 --threads 1"
COMMANDS = ("check", "fit", "score", "compare", "report", "simulate", "demo")
DONE, BAD_INPUT, NOT_CONVERGED = 0, 2, 3


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with answers.csv, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    answers().to_csv("answers.csv")

    def run(line, status=DONE):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return run


@pytest.fixture
def fit(run, monkeypatch):
    """A short `lsirm fit` without its plots, which take most of the time."""
    for name in ("_draw_map", "_draw_traces"):
        monkeypatch.setattr(outputs, name, lambda *arguments: arguments[-1].touch())

    def fit(line, out="out"):
        run(f"fit {QUICK} --out {out} {line}", NOT_CONVERGED)
        return lsirm.load(Path(out, "fit.nc"))

    return fit


def answers(model=None, seed=1):
    data = lsirm.simulate(model, 60, list("abcdef"), seed=seed)[0]
    return data.to_frame().astype(int).set_axis([f"{k:03}" for k in range(60)]).rename_axis("id")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_check_imports_only_what_reading_needs(tmp_path):
    (path := tmp_path / "answers.csv").write_text("a,b\n1,0\n0,1\n1,1\n")
    command = [sys.executable, "-X", "importtime", "-m", "lsirm", "check", path]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"xarray", "joblib", "matplotlib"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lsirm", "fit", "--help"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "xarray", "matplotlib", "lsirm._native"}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_in_the_help_parse(run, command):
    examples = run(f"{command} --help").out.split("examples:\n")[1].splitlines()
    for example in examples:
        assert build_parser().parse_args(shlex.split(example)[1:]).run.endswith(command)
    assert examples


def test_fit_has_every_option_of_the_library():
    options = set(vars(build_parser().parse_args(["fit", "x", "--out", "y"])))
    wanted = {entry.name for entry in fields(lsirm.Model)}
    wanted |= {
        *inspect.signature(lsirm.read).parameters,
        *inspect.signature(fit_quietly).parameters,
    }
    not_for_files = {"source", "data", "model", "absent", "categories_of", "unknown"}
    assert not {n for n in wanted - not_for_files if not {n, n.removesuffix("s")} & options}


def test_the_demo_ends_in_a_map_of_simulated_data(run):
    lines = run("demo").out.splitlines()
    assert lines[0].startswith("Simulated")
    assert lines[-1] == f"The map: {Path('lsirm-demo', 'map.png')}"
    for picture in ("map.png", "traces.png"):
        assert Path("lsirm-demo", picture).read_bytes().startswith(b"\x89PNG")
    places = pd.read_csv("lsirm-demo/items.csv", index_col=0)[["x1", "x2"]]
    topics = np.array([item.split(":")[0] for item in places.index])
    distances = np.linalg.norm(places.to_numpy()[:, None] - places.to_numpy(), axis=-1)
    assert (topics[np.argsort(distances)[:, 1]] == topics).all()


@pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")
def test_fit_writes_what_the_library_gives(fit):
    answers().rename(columns={"a": "=1+1"}).to_csv("named.csv")
    saved = fit("named.csv --id id")
    expected = lsirm.fit(lsirm.read("named.csv", id="id"), chains=2, draws=20, starts=1, seed=1)
    xr.testing.assert_equal(saved.draws, expected.draws)
    items = pd.read_csv("out/items.csv", index_col=0)
    assert items.index[0] == "'=1+1"
    np.testing.assert_allclose(items["easiness"], expected.items["easiness"])
    assert Path("out/respondents.csv").read_text().splitlines()[1].startswith("000,")
    assert Path("out/verdict.txt").read_text().startswith("Not converged")


def test_json_is_alone_on_standard_output_and_progress_on_standard_error(run, fit):
    printed = run(f"fit answers.csv --id id --out out --json --progress {QUICK}", NOT_CONVERGED)
    facts = json.loads(printed.out)
    assert (facts["converged"], facts["respondents"], facts["items"]) == (False, 60, 6)
    assert {Path(name) for name in facts["files"]} == set(contents("out"))
    assert "Preparing" in printed.err
    assert "No such file" in json.loads(run("check absent.csv --json", BAD_INPUT).out)["error"]


def test_earlier_results_are_replaced_only_on_request(run, fit):
    fit("answers.csv --id id")
    Path("out/mine.txt").write_text("notes")
    before = contents("out")
    assert "--overwrite" in run("fit answers.csv --id id --out out", BAD_INPUT).err
    run("fit answers.csv --out out --overwrite", BAD_INPUT)  # the id is taken for an item
    assert contents("out") == before
    assert fit("answers.csv --id id --dims 0 --overwrite").model.dims == 0
    assert set(before) - set(contents("out")) == {Path("out/map.png")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit answers.csv --out out", "id= is --id"),
        ("fit absent.csv --out out", "No such file"),
        ("fit answers.csv --id id --out answers.csv", "not a folder"),
        ("fit answers.csv --id id --out out --dims 11", "from 0 to 10"),
        ("fit answers.csv --id id --out out --link log", "no probability"),
        ("fit answers.csv --id id --out out --prior easy=1", "no prior easy"),
        ("fit answers.csv --id id --out out --prior easiness=a,b", "needs numbers"),
        ("fit answers.csv --id id --out out --family z=graded", "no such item"),
        ("fit answers.csv --id id --out out --missing 9 --missing a=8", "once for all"),
        ("fit answers.csv --id id --out out --q stored", "has none"),
        ("fit answers.csv --id id --out out --key 010101 --family a=nominal", "cannot also score"),
        ("fit answers.csv --id id --out out --checkpoint answers.csv", "not an lsirm checkpoint"),
        ("fit answers.csv answers.csv --out out", "given twice"),
        ("score answers.csv answers.csv --out out", "not a whole fit"),
        ("score fit.nc answers.csv --out answers.csv --overwrite", "is an input"),
        ("compare answers.csv --id id --model 'a=--dimz 0'", "not a name and model options"),
        ("compare answers.csv --id id --model 'a=--dims x'", "invalid int"),
        ("report absent.nc --out out", "no file"),
        ("simulate --out out --true ease=1", "has no ease"),
        ("simulate --out out --true seed=1", "is a setting"),
        ("simulate --out out --seed=-1", "seed"),
        ("simulate --out out --respondents 0", "respondents"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(run, line, message):
    before = contents(".")
    assert message in run(line, BAD_INPUT).err
    assert contents(".") == before


def test_model_options_reach_the_model(fit):
    answers().assign(age=np.arange(60) % 7).to_csv("more.csv")
    Path("q.csv").write_text("item,x,y\nA,1,0\nB,1,0\nC,1,1\nD,0,1\nE,0,1\nF,0,1\n")
    model = fit(
        "more.csv --id id --q q.csv --dims 1 --geometry manhattan --gamma 1.5 --link probit "
        "--family e:f=graded --prior easiness=1,3 --prior item-position=2 --marker x=b "
        "--product c=x:y --path y=x --regress-on y=age --slopes positive"
    ).model
    assert model == lsirm.Model(
        *(1, "manhattan", 1.5, dict.fromkeys("abcd", "binary") | dict.fromkeys("ef", "graded")),
        *("probit", "positive", lsirm.read_q("q.csv").rename(str.lower)),
        priors=lsirm.Priors(easiness=(1, 3), item_position=2),
        markers={"x": "b"},
        products={"c": [("x", "y")]},
        paths={"y": ["x"]},
        regress_on={"y": ["age"]},
    )


def test_reading_options_reach_the_reader_and_must_be_repeated_to_score(run, fit):
    scale = answers(lsirm.Model(family="graded")) + 1
    scale.iloc[0, :2] = -9, 99
    scale.to_csv("scale.txt", sep=";")
    reading = "--id id --items a:d,f --missing=-9,99 --categories 1,2,3,4 --reverse b"
    saved = fit(f"scale.txt --family graded {reading}")
    expected = scale[list("abcdf")].replace([-9, 99], np.nan).eval("b = 5 - b")
    np.testing.assert_array_equal(saved.responses.to_frame(), expected)
    forgetful = f"score out scale.txt --out scores.csv {reading.removesuffix('--reverse b')}"
    assert "read with --reverse" in run(forgetful, BAD_INPUT).err
    run(f"score out scale.txt --out scores.csv {reading}", NOT_CONVERGED)
    scores = pd.read_csv("scores.csv")
    np.testing.assert_allclose(scores["ability"], saved.score(saved.responses)["ability"])


def test_one_respondent_is_reversed_on_the_scale_of_the_fit(run, fit):
    scale = answers(lsirm.Model(family="graded")) + 1
    scale.to_csv("scale.csv")
    saved = fit("scale.csv --id id --family graded --reverse b")
    for given in ("2,1,2,1,2,1", "1,2,2,2,2,3"):
        Path("one.csv").write_text(f"id,a,b,c,d,e,f\nnew,{given}\n")
        run("score out one.csv --id id --reverse b --out scores.csv --overwrite", NOT_CONVERGED)
        expected = saved.score(lsirm.read(pd.read_csv("one.csv", index_col=0).eval("b = 5 - b")))
        np.testing.assert_allclose(pd.read_csv("scores.csv")["ability"], expected["ability"])


@pytest.mark.parametrize("command", ["fit", "fit other.csv", "compare"])
def test_an_anchor_asks_for_its_recoding(run, fit, command):
    fit("answers.csv --id id --reverse b")
    answers(seed=2).to_csv("other.csv")
    line = f"{command} answers.csv --id id --anchor out --out new --overwrite {QUICK}"
    assert "read with --reverse" in run(line, BAD_INPUT).err
    if command == "fit":
        run(f"{line} --reverse b", NOT_CONVERGED)
        run(f"{line} --already-coded", NOT_CONVERGED)


def test_a_reader_that_stops_early_is_no_error(run):
    reading, writing = os.pipe()
    os.close(reading)  # as `head` does
    command = [sys.executable, "-m", "lsirm", "check", "answers.csv"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (DONE, b"")


def test_a_key_scores_choices_unless_the_family_is_nominal(run, fit):
    choices = answers(lsirm.Model(family="nominal")).map("wxyz".__getitem__)
    Path("scan.dat").write_text("".join(f"{k} {''.join(row)}\n" for k, row in choices.iterrows()))
    line = "scan.dat --columns id=1-3,q=5-10/1 --key wwwwwx"
    np.testing.assert_array_equal(fit(line).responses, choices == list("wwwwwx"))
    nominal = fit(f"{line} --family nominal", "raw")
    np.testing.assert_array_equal(nominal.responses.to_frame(), choices)
    assert nominal.design.codings[-1].key == "x"
    run(f"score raw {line} --out scores.csv", NOT_CONVERGED)
    assert len(pd.read_csv("scores.csv")) == 60


def test_the_q_matrix_of_an_r_file(fit):
    rdata = pytest.importorskip("rdata")
    q = pd.DataFrame({"x": [1, 1, 1, 0, 0, 0], "y": [0, 0, 0, 1, 1, 1]}, list("abcdef"))
    tables = {
        "responseMatrix": answers().reset_index(drop=True),
        "Qmatrix": q.set_axis(q.index.astype(object)),
    }
    rdata.write_rda("class.RData", {"temp": tables})
    for k, source in enumerate(["stored", "class.RData"]):
        model = fit(f"class.RData --q {source} --dims 0", f"out{k}").model
        assert model.q.to_dict() == q.to_dict()


def test_a_checkpoint_an_anchor_and_exploratory_factors(fit):
    first = fit("answers.csv --id id --dims 1 --checkpoint state/run")
    longer = fit("answers.csv --id id --dims 1 --checkpoint state/run --draws 30", "longer")
    np.testing.assert_array_equal(longer.draws["gamma"][:, :20], first.draws["gamma"])
    anchored = fit("answers.csv --id id --anchor out", "anchored")
    np.testing.assert_allclose(anchored.items["easiness"], first.items["easiness"], atol=1e-5)
    fit("answers.csv --id id --dims 0 --exploratory 2", "factors")
    assert "factor2" in pd.read_csv("factors/loadings.csv")


def test_a_batch_reports_a_bad_file_and_resumes(run, fit):
    answers(seed=2).to_csv("other.csv")
    Path("bad.csv").write_text("")
    line = f"fit bad.csv answers.csv other.csv --id id --out out --json {QUICK}"
    fits = json.loads(run(line, BAD_INPUT).out)["fits"]
    assert ["error" in entry for entry in fits.values()] == [True, False, False]
    Path("out/other/verdict.txt").write_text("annotated")
    before = contents("out")
    answers(seed=3).to_csv("bad.csv")
    fits = json.loads(run(line, NOT_CONVERGED).out)["fits"]
    assert [entry["reused"] for entry in fits.values()] == [False, True, True]
    assert contents("out").items() > before.items()
    assert "differs in: model" in run(f"{line} --dims 0", BAD_INPUT).err
    run(f"{line} --dims 0 --overwrite", NOT_CONVERGED)
    assert lsirm.load("out/other.nc").model.dims == 0


def test_check(run):
    answers().replace({"a": {0: 9}}).to_csv("nines.csv")
    assert "missing= is --missing" in run("check nines.csv --id id").out
    facts = json.loads(run("check nines.csv --id id --json").out)
    assert [finding["kind"] for finding in facts["findings"]] == ["likely_missing_code"]


def test_compare(run, fit):
    fit("answers.csv --id id")
    line = f"compare answers.csv --id id --json --folds 2 {QUICK}"
    assert set(json.loads(run(line, NOT_CONVERGED).out)["models"]) == {"map", "no map"}
    printed = run(f"{line} --saved out --model 'rasch=--dims 0' --out ranks.csv", NOT_CONVERGED)
    table = pd.read_csv("ranks.csv", index_col="model")
    assert set(table.index) == {"out", "rasch"}
    assert json.loads(printed.out)["best"] == table["elpd"].idxmax()


def test_report(run, fit):
    fit("answers.csv --id id")
    run("report out --out report.html", NOT_CONVERGED)
    assert "Not converged" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize("missing", [0, 0.8])
def test_simulated_files_read_back(run, missing):
    line = "--family graded --categories 3 --items 4 --respondents 40 --true gamma=1.7 --seed 2"
    run(f"simulate {line} --missing {missing} --out data.csv --truth truth.nc")
    model = lsirm.Model(family="graded")
    data, truth = lsirm.simulate(model, 40, 4, 2, categories=3, missing=missing, gamma=1.7)
    np.testing.assert_array_equal(lsirm.read("data.csv"), data)
    xr.testing.assert_equal(xr.load_dataset("truth.nc"), truth)
