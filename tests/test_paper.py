"""The paper's results, from the script that reproduces them."""

import json
import subprocess
import sys
from pathlib import Path

import lsirm
import pandas as pd
import pytest
from lsirm import analysis

SCRIPT = Path(__file__).parents[1] / "examples" / "paper.py"


def run(folder, *arguments):
    command = [sys.executable, SCRIPT, "--out", folder, "--threads", "1", "--draws", "150"]
    subprocess.run([*command, *arguments], check=True, capture_output=True, timeout=600)
    return json.loads((folder / "results.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="module")
def results(folder, data_folder):
    drv, abortion = data_folder / "drv.csv", data_folder / "abortion_gss2018.csv"
    return run(folder, "--drv", drv, "--abortion", abortion, "--datasets", "2")


def test_every_figure_and_table_is_written(results, folder):
    expected = {f"figure-{n}.png" for n in (1, 2, 6, 7, 8, 9, 10, 11, 12)}
    expected |= {f"other-data-figure-{n}.png" for n in (3, 4, 5)}
    expected |= {"table-3.csv", "table-4.csv", "other-data-table-2.csv", "results.json"}
    assert {file.name for file in folder.iterdir()} == expected


def test_simulated_examples(results):
    assert results["figure_1a"]["blocks_apart"] < 0.5
    assert results["figure_1b"]["blocks_apart"] > 1.5
    assert 3.79 < results["figure_2a"]["gamma"][0] < 5.20  # the paper's intervals
    assert 3.07 < results["figure_2b"]["gamma"][0] < 4.26
    assert results["simulation_gamma_0"]["right"] == results["simulation_gamma_1.7"]["right"] == 2


def test_drv_gives_the_papers_groups_and_cosines(results, data_folder):
    items, drv = pd.read_csv(data_folder / "drv_items.csv"), results["drv"]
    papers = sorted(numbers.tolist() for _, numbers in items.groupby("paper_group")["number"])
    assert sorted(drv["four_groups"]) == papers
    assert len(drv["automatic_groups"]) > 1
    for group in papers:
        assert any(set(group) <= set(found) for found in drv["automatic_groups"])
    assert drv["largest_cosine_gap"] < 0.06
    assert drv["largest_d"] < 0.8


def test_rasch_fails_the_item_pair_check_on_drv(results):
    assert results["drv"]["pairs_flagged_under_rasch"] > 100
    assert results["drv"]["pairs_flagged"] < 15


def test_other_abortion_data_split_as_the_papers_do(results):
    assert results["other_data"]["groups"]["G2"] == ["abdefect", "abhlth", "abrape"]


@pytest.mark.filterwarnings("ignore::lsirm.ConvergenceWarning")
def test_countries_lie_apart_on_the_fims_map_and_the_sexes_do_not(data_folder):
    answers = pd.read_csv(data_folder / "fims.csv")[::4]
    persons = pd.read_csv(data_folder / "fims_persons.csv")[::4]
    fit = lsirm.fit(answers, chains=1, draws=100, starts=0, seed=1, threads=1)
    countries, sexes = (
        analysis.respondent_distances(fit, persons[name]).iloc[0] for name in ("country", "SEX")
    )
    assert countries["q05"] > sexes["q95"]
    assert analysis.favoured_items(fit, persons["country"])["p_favours"].max() > 0.99
