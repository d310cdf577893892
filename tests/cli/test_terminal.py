"""What other people wrote reaches the terminal as text."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.benchmarks.episodes import SAMPLE_ROOT
from objnav.core.text import one_line, printable
from tests.support import edited_sample, run_objnav

ESCAPES = "\x1b]0;title\x07\x9b2J\u202e"
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@given(st.text(st.characters()))
def test_any_text_becomes_printable_and_stays_so(text):
    shown = printable(text)
    assert not OBEYED.search(shown.encode().decode())
    assert (printable(shown), len(one_line(text).splitlines()) <= 1) == (shown, True)


def assert_shown_as_text(done):
    said = done.stdout + done.stderr
    assert r"\x1b]0;title\x07" in said or r"\u001b]0;title\u0007" in said
    assert not OBEYED.search(said)


@pytest.mark.parametrize("command", [("episodes", "--dataset"), ("audit",)])
def test_in_a_category_and_a_path(tmp_path, command):
    def rename(document):
        document.update(json.loads(json.dumps(document).replace("chair", json.dumps(ESCAPES)[1:-1])))

    index = edited_sample(tmp_path / f"my{ESCAPES}", rename)
    (index.parent / "content/unread.json").touch()
    assert_shown_as_text(run_objnav(*command, index, "--data-root", SAMPLE_ROOT))


def test_in_an_error_and_a_carriage_return_too():
    done = run_objnav("verify", f"run{ESCAPES}\rVERIFIED")
    assert_shown_as_text(done)
    assert r"\rVERIFIED" in done.stderr


def test_in_a_forged_record(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "stored/run-v1", tmp_path / "run")
    lines = run / "episodes.jsonl"
    lines.write_text(lines.read_text().replace('"flat"', json.dumps(f"{ESCAPES}\nVERIFIED")))
    done = run_objnav("verify", run)
    assert_shown_as_text(done)
    assert "\nVERIFIED" not in done.stdout
