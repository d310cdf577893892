"""The scores in the baseline's guide are those of the runs in results/."""

import re
from pathlib import Path

from objnav import read_run

ROOT = Path(__file__).parents[2]


def test_each_stored_run_has_a_row_with_its_scores():
    guide = (ROOT / "docs/guides/baseline.md").read_text()
    rows = re.findall(r"^\| `([\w-]+)` \|.*\| ([\d.]+) \[.*\| ([\d.]+) \[", guide, re.MULTILINE)
    assert {name for name, _, _ in rows} == {folder.name for folder in (ROOT / "results").iterdir()}
    for name, success, spl in rows:
        metrics = read_run(ROOT / "results" / name).summary["metrics"]
        assert (success, spl) == (f"{100 * metrics['success']:.1f}", f"{100 * metrics['spl']:.1f}")
