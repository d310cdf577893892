import csv
import io
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.analysis.reports.page.render import score_table
from objnav.analysis.reports.scoring.scores import scores_of
from objnav.analysis.reports.tables.formats import FORMATS, as_csv, as_markdown, as_text
from objnav.analysis.reports.tables.latex import as_latex
from objnav.analysis.reports.tables.run_tables import TABLES
from objnav.analysis.reports.tables.table import Column, Note, Table
from objnav.cli.report import command
from objnav.core.text import one_line
from tests.analysis.reports.helpers import MARKUP, give_up, lines, play, save, without_goals

ANY_TEXT = st.text(st.characters() | st.sampled_from('\\{}[]*|<>&%$#_^~=+-@,"\n\r\x1b\ud800'))


def table_of(text):
    return Table([Column("a", text), Column("b", "B")], [[text, text]], [Note(text, [text])])


def rows_of(name, *runs):
    return list(csv.DictReader(io.StringIO(as_csv(TABLES[name](scores_of(runs))))))


def test_the_command_offers_every_table_and_format():
    choices = {option.name: list(getattr(option.type, "choices", ())) for option in command.params}
    assert (choices["table"], choices["form"]) == ([*TABLES, "paper"], list(FORMATS))


def test_runs_of_both_tasks_share_one_table(mixed_run, troubled_run):
    first, second = rows_of("scores", mixed_run, troubled_run)
    assert float(first["spl_low"]) < float(first["spl"]) < float(first["spl_high"])
    assert float(first["spl"]) == pytest.approx(mixed_run.summary["metrics"]["spl"])
    assert (first["ndtw"], first["ndtw_low"], second["soft_spl"]) == ("", "", "")
    assert (first["backend"], first["fingerprint"]) == ("embedded", mixed_run.task.fingerprint)
    assert (second["errors"], second["aids"]) == ("3", "oracle in 14 episodes")
    assert second["labels"] == "partial: 14 of 15 episodes; non-standard: max_steps=1000"


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("name", ["scores", "outcomes", "distance", "floor", "scene", "episodes"])
def test_every_row_of_every_export_carries_the_marks(troubled_run, name, format_name):
    table = TABLES[name](scores_of([troubled_run]))
    written = FORMATS[format_name](table)
    assert written.count("(partial, non-standard, privileged)") == len(table.rows) > 0
    assert "max_steps=1000" in written.replace("\\", "")


def test_the_terminal_table_says_what_stands_beside_the_score(oracle_run):
    printed = " ".join(score_table([oracle_run]).split())
    assert "Success (%) 100.0 [61.8, 100.0]†" in printed
    for fact in (
        "embedded backend",
        oracle_run.task.fingerprint,
        "oracle in 30 episodes",
        "fewer than 10 scenes",
    ):
        assert fact in printed
    assert "non-standard" not in printed


def test_runs_of_one_agent_are_told_apart(tmp_path, oracle_run):
    again = save(tmp_path, oracle_run.header, lines(oracle_run))
    assert len({row["run"] for row in rows_of("scores", oracle_run, again)}) == 2


def test_other_radii_are_labelled(mixed_run):
    kinds = {row["radius"]: row["kind"] for row in rows_of("radii", mixed_run)}
    assert kinds == {"0.1": "the run's score", **dict.fromkeys(("0.2", "0.25", "0.3", "1.0"), "re-scored")}


def test_a_test_split_shows_only_what_was_measured(tmp_path):
    run = play(tmp_path / "run", give_up, dataset=without_goals(tmp_path / "data"))
    (row,) = rows_of("scores", run)
    assert "success" not in row
    assert (row["path_length"], row["steps_taken"]) == ("0.0", "1.0")


def test_markup_stays_text_in_csv(troubled_run):
    row = rows_of("episodes", troubled_run)[0]
    assert row["goal"] == row["error"] == "'" + MARKUP
    assert row["run"].startswith("'" + MARKUP)


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex")
def test_latex_compiles_and_prints_markup_as_it_was_written(tmp_path, troubled_run):
    runs = scores_of([troubled_run])
    tables = [TABLES["scores"](runs), TABLES["episodes"](runs), table_of("[3cm] *a"), table_of("*b --c")]
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        + "\n\\clearpage\n".join(map(as_latex, tables))
        + "\n\\end{document}",
        encoding="utf-8",
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
    )
    printed = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    for text in ("</script>", r"\input{x}", "5% &", "{{7*7}}", "[3cm] *a", "*b --c"):
        assert text.replace(" ", "") in "".join(printed.split())


@given(ANY_TEXT)
def test_latex_leaves_no_special_character_active(text):
    row = as_latex(table_of(text)).split("\\midrule\n")[1].split("\n")[0]
    rest = re.sub(r"\\(text\w+|`)\{\}|\$\\(dagger|pm)\$|\\texttt\{\\char34\}|\\[&%$#_{}]|\{\}", "x", row)
    assert re.fullmatch(r"(?![\[*])[^\\{}&%$#_^~]* & [^\\{}&%$#_^~]* \\\\", rest)


@given(ANY_TEXT)
def test_csv_gives_text_back_and_never_a_formula(text):
    _, (field, _) = csv.reader(io.StringIO(as_csv(table_of(text))))
    assert field in (one_line(text), "'" + one_line(text))
    assert not field.startswith(tuple("=+-@\t\r"))


@given(ANY_TEXT)
def test_markdown_keeps_its_columns_and_has_no_markup(text):
    row = re.sub(r"\\.", "x", as_markdown(table_of(text)).split("\n")[2])
    assert re.fullmatch(r"(\| [^|<>\[\]*_`\\]* ){2}\|", row)


def test_the_conditions_of_a_score_are_a_list(troubled_run):
    (scores,) = scores_of([troubled_run])
    table = TABLES["scores"]([scores])
    assert "\n  - privileged aids: oracle in " in as_text(table)
    assert "\n- privileged aids: oracle in " in as_markdown(table)
    assert as_latex(table).count("\\quad -- ") == len(scores.conditions) >= 3


@given(ANY_TEXT)
def test_a_terminal_gets_no_control_characters(text):
    assert not re.search(rb"[\x00-\x09\x0b-\x1f]", as_text(table_of(text)).encode())
