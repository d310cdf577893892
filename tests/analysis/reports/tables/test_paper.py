import copy
import csv
import io
import shutil
import statistics
import subprocess
from dataclasses import replace

import pytest

from objnav import ObjnavError
from objnav.analysis.diagnosis.findings import Cause, Diagnosis
from objnav.analysis.reports.scoring import scores_of
from objnav.analysis.reports.tables.formats import FORMATS
from objnav.analysis.reports.tables.paper import paper_table
from objnav.analysis.reports.tables.run_tables import TABLES
from tests.analysis.reports.helpers import lines, part_of, save


@pytest.fixture
def vary(mixed_run, tmp_path):
    """A run with the records of `played`, and the mixed one's header but for these fields."""

    def varied(played=mixed_run, settings=None, **fields):
        header = {**copy.deepcopy(mixed_run.header), **fields}
        header["agent"]["settings"] = settings or {}
        return save(tmp_path / str(len(list(tmp_path.iterdir()))), header, lines(played))

    return varied


@pytest.fixture
def table(vary, oracle_run, troubled_run):
    ours = [vary(name="Ours", seed=0), vary(oracle_run, name="Ours", seed=1)]
    return paper_table(scores_of([*ours, vary(name="Bäse 方法"), troubled_run]), ["success", "ndtw"])


def test_methods_are_rows_and_corpora_are_columns(table, mixed_run):
    scores = [mixed_run.summary["metrics"]["success"], 1]
    mean, deviation = statistics.mean(scores), statistics.stdev(scores)
    assert table.groups() == [("", 1), ("sample val", 1), ("sample_vln val", 2)]
    head, ours, base, troubled = table.grid()
    assert head == ["Method", "Success (%)", "Success (%)", "nDTW (%)"]
    assert ours == ["Ours", f"{100 * mean:.1f} ± {100 * deviation:.1f} (a,b)", "-", "-"]
    assert (base[1], troubled[1:3]) == (f"{100 * scores[0]:.1f} (a,c)", ["-", "78.6 (a,c,d,e,f)"])
    assert [note.text for note in table.footnotes()] == [
        "(a) Privileged aids: oracle.",
        "(b) Mean ± standard deviation over seeds 0, 1.",
        "(c) One seed.",
        "(d) Partial: 14 of 15 episodes.",
        "(e) Non-standard: max_steps=1000.",
        "(f) 3 episodes with an error, scored 0.",
        "On the embedded backend.",
    ]
    row = next(csv.DictReader(io.StringIO(FORMATS["csv"](table))))
    assert [float(row[f"sample val success{end}"]) for end in ("", "_sd")] == pytest.approx([mean, deviation])
    assert "Privileged aids: oracle." in row["sample val notes"]
    assert "| sample\\_vln val nDTW (%) |" in FORMATS["markdown"](table)


def test_an_ablation_is_a_row_of_its_own(vary):
    runs = scores_of([vary(settings={"k": k, "same": 0}) for k in (1, 2)])
    assert [row[0] for row in paper_table(runs).rows] == ["mixed (k=1)", "mixed (k=2)"]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({}, "seed 0 is there twice"),
        ({"seed": 1, "backend": "habitat"}, 'backend is "embedded", against "habitat"'),
        ({"seed": 1, "settings": {"k": 2}}, "settings.k is absent"),
    ],
)
def test_only_seeds_of_one_experiment_are_averaged(vary, second, words):
    with pytest.raises(ObjnavError, match=words):
        paper_table(scores_of([vary(name="Ours"), vary(name="Ours", **second)]))


@pytest.fixture
def subsets(mixed_run, tmp_path):
    """Three runs of three episodes each. Only the first and the last have the same episodes."""
    chosen = {"first": [0, 10, 20], "other": [0, 10, 21], "same": [0, 10, 20]}
    return scores_of([part_of(mixed_run, tmp_path / name, chosen[name], name=name) for name in chosen])


def test_a_papers_rows_with_different_episodes_say_so(subsets):
    table = paper_table(subsets)
    notes = [row["sample val notes"] for row in csv.DictReader(io.StringIO(FORMATS["csv"](table)))]
    for note, number in zip(notes, (1, 2, 1)):
        assert f"different episodes of sample val: this score is on set {number} of 2" in note
    assert sum("different episodes" in note.text for note in table.footnotes()) == 2
    assert "different episodes" not in FORMATS["text"](paper_table(subsets[::2]))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", [name for name in TABLES if name != "goals"])
def test_every_other_table_of_different_episodes_says_so(subsets, name, form):
    if name in ("causes", "mistakes"):
        mistake = Diagnosis(Cause.OTHER_OBJECT, stopped_at="bin")
        for scores in subsets:
            scores.results = [replace(each, diagnosis=mistake) for each in scores.results]
    text = " ".join(FORMATS[form](TABLES[name](subsets)).split())
    assert "The runs have different episodes" in text
    assert "first, same." in text
    assert "different episodes" not in " ".join(FORMATS[form](TABLES[name](subsets[::2])).split())


def typeset(folder, name):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout[-1500:]
    return subprocess.check_output(["pdftotext", "-layout", f"{name}.pdf", "-"], cwd=folder, text=True)


@pytest.mark.parametrize("packages", [None, "", r"\usepackage{booktabs,graphicx}"])
def test_the_latex_compiles_by_itself_and_inside_a_paper(table, packages, tmp_path):
    (tmp_path / "table.tex").write_text(FORMATS["latex"](table), encoding="utf-8")
    paper = rf"\documentclass{{article}}{packages}\begin{{document}}\input{{table}}Afterwards\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    page = typeset(tmp_path, "table" if packages is None else "paper")
    assert all(words in page for words in ("[U+65B9]", "Partial: 14 of 15 episodes", r"\input{x} 5% &"))
    assert ("Afterwards" in page) == (packages is not None)


def test_a_long_table_takes_several_pages(mixed_run, oracle_run, troubled_run, tmp_path):
    episodes = TABLES["episodes"](scores_of([mixed_run, oracle_run, troubled_run]))
    (tmp_path / "table.tex").write_text(FORMATS["latex"](episodes), encoding="utf-8")
    assert typeset(tmp_path, "table").count("\f") == 3
