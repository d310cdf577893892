"""The scores in the README and the manual are those of the packs in results/."""

import re

from objnav import read_run
from objnav.analysis.reports.reported import read_reported
from objnav.analysis.reports.scoring import Scores
from objnav.analysis.reports.tables.comparison import Comparison
from objnav.runs import load_run
from tests.docs.manual import PAGES, ROOT

RESULTS = ROOT / "results"
GUIDE = (ROOT / "docs/guides/baseline.md").read_text()
README = (ROOT / "README.md").read_text()


def scores_of(name):
    return Scores(load_run(RESULTS / name))


def test_each_row_has_the_scores_of_a_pack_on_a_whole_split():
    rows = re.findall(r"^\| `([\w-]+\.zip)` \| .* \| (.*) \| (.*) \|$", GUIDE, re.MULTILINE)
    assert len(rows) == GUIDE.count(".zip` |") >= 11
    for name, *cells in rows:
        scores = scores_of(name)
        found = scores.overall.estimates
        headline = scores.run.task.definition.headline
        assert cells == [f"{each.number(found[each].mean)} {found[each].brackets(each)}" for each in headline]
        assert (scores.summary["labels"], scores.run.header["data"]["split"]) == ([], "val_100")


def test_each_difference_is_that_of_the_command_beside_it():
    claims = re.findall(r"^(.*)`objnav compare results/(\S+) results/(\S+)`", GUIDE, re.MULTILINE)
    assert len(claims) == 2
    for text, first, second in claims:
        a, b = scores_of(first), scores_of(second)
        gaps = {row[0]: row[4] for row in Comparison(a, b).differences().grid()}
        expected = [gaps[metric.label] for metric in a.run.task.definition.headline]
        assert re.findall(r"[-+][\d.]+ \[.*?\]", text) == expected


def test_the_headlines_are_the_baselines():
    run = read_run(RESULTS / "baseline.zip")
    means = run.summary["metrics"]
    assert f"reaches {means['success']:.0%} success and an SPL of {means['spl']:.3f}" in README
    assert (
        f"100 episodes, 0 errors; {', '.join(f'{name} {mean:.3f}' for name, mean in means.items())}" in README
    )
    upstairs = [each.metrics["success"] for each in run.episodes if "goal_on_other_floor" in each.flags]
    assert f"won {sum(upstairs):.0f} of the {len(upstairs)} episodes" in GUIDE


def test_no_other_page_states_a_score():
    """The examples' output is in code blocks, which test_examples.py checks by running them."""
    stated = []
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        stated += [(page.name, found) for found in re.findall(r"[\d.]+% success|SPL of 0\.\d+", prose)]
    assert [name for name, _ in stated] == ["README.md"] * 2


def test_results_holds_only_packs_and_a_valid_table_of_papers():
    assert [file.name for file in RESULTS.iterdir() if file.suffix != ".zip"] == ["papers.csv"]
    read_reported(RESULTS / "papers.csv")  # which raises if it is not valid
