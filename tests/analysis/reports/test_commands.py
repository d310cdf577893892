import csv
import io

import pytest
from click.testing import CliRunner

from objnav.cli import main
from tests.analysis.reports.helpers import give_up, lines, play, save
from tests.support import run_objnav


@pytest.mark.slow
def test_eval_leads_to_a_report_a_comparison_and_a_video(tmp_path):
    pytest.importorskip("imageio_ffmpeg")
    for agent in ("oracle", "random"):
        options = ("--dataset", "sample", "--backend", "embedded", "--limit", 2, "--max-steps", 40)
        done = run_objnav("eval", *options, "--agent", agent, "--out", agent, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        (tmp_path / agent / "report.html").unlink()

    done = run_objnav("report", "oracle", "random", "--format", "csv", cwd=tmp_path)
    rows = [(row["run"], row["success"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert rows == [
        ("oracle (subset, non-standard, privileged)", "1.0"),
        ("random (subset, non-standard)", "0.0"),
    ]
    assert len(list(tmp_path.glob("*/report.html"))) == 2

    done = run_objnav("compare", "oracle", "random", cwd=tmp_path)
    assert "Only A succeeds in 2 episodes, only B in 0" in done.stdout

    done = run_objnav("video", "random", "flat/0", cwd=tmp_path)
    assert [file.name for file in (tmp_path / "random-videos").iterdir()] == ["flat-0.mp4"], done.stderr


def test_the_page_can_go_elsewhere_or_nowhere(tmp_path):
    run = play(tmp_path / "run", give_up, only=[0])
    assert "stopped far away" in run_objnav("report", run.folder, "--no-html", "--table", "outcomes").stdout
    assert run_objnav("report", run.folder, "--no-maps", "--html", tmp_path / "bare.html").returncode == 0
    assert b"Maps were left out" in (tmp_path / "bare.html").read_bytes()
    assert not (run.folder / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report @nowhere", "is not a run"),
        ("report @vln --table radii", "one goal that has viewpoints"),
        ("report @vln --table category", "No episode here has a category"),
        ("report @vln --html @vln/run.json", "ends in .html"),
        ("report @vln --no-maps --html @vln/run.json/page.html", "Cannot write"),
        ("report @vln @empty --html @page.html", "a single run"),
        ("compare @vln @empty", "only A has 14 episodes"),
        ("compare @empty @empty", "Neither run"),
        ("video @vln", "--failures"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, troubled_run, arguments, message):
    save(tmp_path / "vln", troubled_run.header, lines(troubled_run))
    save(tmp_path / "empty", troubled_run.header, [])
    done = CliRunner().invoke(main, [word.replace("@", f"{tmp_path}/") for word in arguments.split()])
    assert done.exit_code == 2
    assert message in done.output
