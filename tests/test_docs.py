"""The manual: its examples run, its links lead somewhere, and its API page is complete.

A page's ```python blocks share one namespace, and its `lsirm` commands the same folder. Its other
shell commands install, build or benchmark, which is the work of .ci/run and bench/.
"""

import glob
import inspect
import re
import shlex
from pathlib import Path

import lsirm
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from lsirm.cli import main
from lsirm.estimation.fitting import fit_quietly

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """Python source, or the words of a command, in the page's order."""
    text = text_of(page)
    for block in BLOCK.finditer(text):
        if block[1] == "python":  # padded, so that a traceback gives the page's line
            yield "\n" * text.count("\n", 0, block.start(2)) + block[2]
        elif block[1] == "sh":
            lines = block[2].replace("\\\n", " ").splitlines()
            commands = (line for line in lines if line.startswith("lsirm "))
            yield from (shlex.split(line, comments=True)[1:] for line in commands)


def write_files_to_read():
    """Those that reading.md takes its reader to have."""
    import pyreadstat

    random = np.random.default_rng(1)
    people, items = [f"p{k:04}" for k in range(20)], [f"q{k + 1}" for k in range(12)]
    scores = pd.DataFrame(random.integers(0, 2, (20, 12)), columns=items)
    choices = pd.DataFrame(random.choice(list("abcde"), (20, 12)), columns=items)
    pyreadstat.write_sav(scores.assign(person=people, age=30, sex=1), "survey.sav")
    long = scores.assign(student=people).melt("student", var_name="task", value_name="score")
    long.to_csv("answers.csv", index=False)
    choices.assign(name=people).to_excel("choices.xlsx", index=False)
    pd.DataFrame({"item": items, "key": "a"}).to_csv("key.csv", index=False)
    pd.DataFrame({"item": items, "reading": 1}).to_csv("qmatrix.csv", index=False)
    rows = zip(people, choices.to_numpy(), strict=True)
    Path("scan.dat").write_text("".join(f"{name:11}{''.join(row)}\n" for name, row in rows))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "reading.md":
        write_files_to_read()
    namespace = {"__name__": "__main__"}
    try:
        for example in examples(page):
            if isinstance(example, str):
                exec(compile(example, page, "exec"), namespace)
                continue
            monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers costs more than fits
            words = [path for word in example for path in sorted(glob.glob(word)) or [word]]
            assert main(words) == 0, example
    finally:
        plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_under_another_label(page):
    labels = {block[1] for block in BLOCK.finditer(text_of(page))}
    assert labels <= {"python", "sh", "cmake", "cpp", "text"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in LINK.findall(prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for script in re.findall(r"\b(?:bench|examples)/\w+\.py", text_of(page)):
        assert (CHECKOUT / script).exists()


def test_the_readme_links_every_page():
    linked = {CHECKOUT / path for path, _ in LINK.findall(text_of(PAGES[0]))}
    assert set(PAGES[1:]) <= linked


def public_names():
    names = {f"lsirm.{n}": getattr(lsirm, n) for n in (*lsirm.__all__, "LatentSpaceTransformer")}
    for package in ("data", "analysis", "plot"):
        module = getattr(lsirm, package)
        own = (name for name in module.__all__ if name not in lsirm.__all__)
        names |= {f"{package}.{name}": getattr(module, name) for name in own}
    for_the_library = {"values", "joint_draws", "like_own_responses"}
    methods = inspect.getmembers(lsirm.Fit, inspect.isfunction)
    return names | {f"fit.{n}": f for n, f in methods if n[0] != "_" and n not in for_the_library}


def test_the_api_page_has_every_name_and_argument():
    entries = re.findall(r"`(\w+\.\w+)(\([^`]*\))?`", text_of(CHECKOUT / "docs" / "api.md"))
    documented = {name: set(re.findall(r"[(,]\s*\**([a-z_]+)", rest)) for name, rest in entries}
    public = public_names()
    assert documented.keys() == public.keys()
    constructed = (lsirm.Model, lsirm.Priors, lsirm.LogDensity, lsirm.LatentSpaceTransformer)
    for name, value in public.items():
        if inspect.isfunction(value) or value in constructed:
            arguments = inspect.signature(fit_quietly if value is lsirm.fit else value).parameters
            assert documented[name] == arguments.keys() - {"self", "ax", "categories_of", "unknown"}
