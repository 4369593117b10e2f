import html
import json
import re
import shutil
import subprocess

import lsirm
import pytest

pytestmark = pytest.mark.filterwarnings(
    "ignore::lsirm.ConvergenceWarning", "ignore::lsirm.DataWarning"
)

MARKUP = "</script><script>window.ran=1</script>"
ODD = [MARKUP, "<!--<script>", "$x_1$", "=1+1", "<img src=x onerror=window.ran=1>", "Größe"]

# Acts as a reader would, then leaves what it saw in the page.
READER = """<script>
const seen = {};
const search = (text) => {
  byId("search").value = text;
  byId("search").dispatchEvent(new Event("input"));
  return byId("found").textContent;
};
const hover = (x, y) => {
  const frame = canvas.getBoundingClientRect();
  const at = { clientX: frame.left + x, clientY: frame.top + y };
  canvas.dispatchEvent(new PointerEvent("pointermove", at));
  return byId("tip").textContent;
};
seen.hovers = items.x.map((x, k) => hover(x, items.y[k]));
seen.corner = hover(1, 1);
const before = canvas.toDataURL();
seen.searches = ["X_1", "<img", "pupil 7", "nobody"].map(search);
search("=1+1");
seen.marked = canvas.toDataURL() !== before;
seen.cells = [...document.querySelectorAll("#items td:first-child")].map((td) => td.textContent);
seen.ran = window.ran ?? 0;
seen.requests = performance.getEntriesByType("resource").length;
document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture(scope="module")
def fit():
    answers = lsirm.simulate(respondents=150, items=ODD, seed=1)[0].to_frame()
    answers.index = [f"pupil {k}" for k in range(150)]
    return lsirm.fit(answers, chains=2, draws=50, starts=0, seed=1, threads=1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_hover_and_search_in_a_browser(fit, tmp_path):
    path = fit.report(tmp_path / "report.html", title=MARKUP)
    page = path.read_text(encoding="utf-8")
    path.write_text(page.replace("</body>", f"{READER}</body>"), encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1200,900", "--dump-dom"]
    dom = subprocess.run(
        ["chromium", *flags, path.as_uri()], capture_output=True, check=True, timeout=120
    ).stdout.decode()
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1]))
    assert [text.split("\n")[0] for text in seen["hovers"]] == [f"Item {name}" for name in ODD]
    assert seen["corner"] == ""
    maths, image, pupil, nobody = seen["searches"]
    assert maths.startswith("1 found: Item $x_1$")
    assert image.startswith(f"1 found: Item {ODD[4]}")
    assert pupil.startswith("11 found: Respondent pupil 7,")
    assert nobody == "No such name."
    assert seen["marked"]
    assert seen["cells"] == ODD
    assert seen["ran"] == seen["requests"] == 0


def test_the_report_gives_the_verdict_and_can_leave_out_names(fit, tmp_path):
    groups = {MARKUP: ODD[:3], "rest": ODD[3:5]}
    page = fit.report(tmp_path / "report.html", names=False, groups=groups).read_text("utf-8")
    assert html.escape(fit.verdict.split("\n")[0]) in page
    assert html.escape(MARKUP) in page
    assert MARKUP not in page
    assert "pupil" not in page
    assert not re.search("https?:", page)


def test_a_failed_report_leaves_the_old_one(fit, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="no item 'nope'"):
        fit.report(path, groups={"a": ["nope"]})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_notebook_display_is_compact_and_inert(fit):
    display = fit._repr_html_()
    assert f"{fit.draws['gamma'].mean():.2f}" in display
    assert "<script" not in display
    assert "<img" not in display
    assert len(display) < 4000
