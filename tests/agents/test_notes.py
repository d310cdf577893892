import base64
import io
import json
import logging
import pickle
import sys
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from objnav import Briefing, Notes
from objnav.agents import notes as limits
from objnav.runs import Redactor
from tests.support import TASKS


def kept(notes, settings=None):
    return notes._book.kept(Redactor(settings or {}).hide)


def picture(array):
    notes = Notes()
    notes.image("a", array)
    (note,) = kept(notes)["notes"]
    return np.array(Image.open(io.BytesIO(base64.b64decode(note["value"].partition(",")[2]))))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([[0, 7]], np.uint8), [[0, 7]]),
        ([[False, True]], [[0, 255]]),
        ([[[0.2], [0.4]]], [[51, 102]]),
        ([[-1, 0, 4]], [[0, 51, 255]]),
        ([[np.nan, np.inf, 2.0]], [[0, 0, 255]]),
        (np.array([[[1, 2, 3, 4]]], np.uint8), [[[1, 2, 3, 4]]]),
        (Image.new("RGB", (1, 1), "red"), [[[255, 0, 0]]]),
    ],
)
def test_an_image_is_taken_as_agents_have_them(array, expected):
    assert picture(array).tolist() == expected


def test_a_large_photograph_is_reduced():
    ramp = np.broadcast_to(np.linspace(0, 255, 4000).astype(np.uint8)[None, :, None], (2000, 4000, 3))
    shown = picture(ramp)
    assert shown.shape == (512, 1024, 3)
    assert shown[0, [0, 512, -1], 0] == pytest.approx([0, 128, 255], abs=3)


@pytest.mark.parametrize(
    ("note", "words"),
    [
        (lambda notes: notes.image("map", np.zeros((3, 48, 64))), "not (3, 48, 64)"),
        (lambda notes: notes.image(np.zeros((4, 4)), "map"), "was not kept"),
        (lambda notes: notes.count("loss", float("nan")), "finite number"),
        (lambda notes: notes.count("x" * 101), "at most 100 characters"),
    ],
)
def test_a_bad_note_warns_once_and_raises_nothing(note, words, caplog):
    notes = Notes()
    note(notes)
    note(notes)
    assert (kept(notes), notes._book.counters) == ({"notes": [], "dropped": 2}, {})
    assert (len(caplog.messages), words in caplog.text) == (1, True)


def test_names_are_bounded(caplog):
    notes = Notes()
    for step in range(500):
        notes.count(f"step {step}")
    assert (len(notes._book.counters), "do not put the step number" in caplog.text) == (
        limits.MAX_NAMES,
        True,
    )


@given(st.lists(st.tuples(st.sampled_from(["text", "a", "b"]), st.text("xé\n😀", max_size=60)), max_size=80))
def test_whatever_is_noted_fits_and_totals_stay_exact(made):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_TEXT_BYTES", 2000)
        notes = Notes()
        for notes._book.step, (kind, text) in enumerate(made):
            notes.text(text) if kind == "text" else notes.count(kind, len(text))
    left = kept(notes)
    assert len(json.dumps(left["notes"])) < 2 * 2000
    assert len(left["notes"]) + left["dropped"] == len(made)
    assert sorted(left["notes"], key=lambda note: note["step"]) == left["notes"]
    assert sum(notes._book.counters.values()) == sum(len(text) for kind, text in made if kind != "text")


def test_too_many_images_are_thinned_and_still_span_the_episode(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGE_BYTES", 50_000)
    notes, noise = Notes(), np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    notes.image("once", noise)
    for notes._book.step in range(500):
        notes.image("map", noise)
    left = kept(notes)["notes"]
    steps = [note["step"] for note in left if note["name"] == "map"]
    assert (left[0]["name"], steps[0], steps[-1]) == ("once", 0, 499)
    assert 25_000 < sum(len(note["value"]) for note in left) < 50_000


def test_prints_are_heard_through_an_earlier_logger_and_keep_no_secret(capsys):
    notes, logger = Notes(), logging.Logger("theirs")
    logger.addHandler(logging.StreamHandler(sys.stderr))
    with notes._book.hearing_prints():
        print("it is", "hunter2-", end="")
        print("hunter2")
        logger.error("logged")
        notes.text("x " * 15_996, "hunter2-hunter2 and more")
    print("afterwards")
    heard, long = (note["value"] for note in kept(notes, {"api_key": "hunter2-hunter2"})["notes"])
    assert (heard, "hunter" in long, long.endswith("[cut]\n")) == ("it is <hidden>\nlogged\n", False, True)
    assert capsys.readouterr() == ("it is hunter2-hunter2\nafterwards\n", "logged\n")


def test_a_briefing_with_notes_is_still_plain_data():
    episode = Briefing("flat", "0", "chair", None, TASKS["objectnav"], 0)
    episode.notes.text("something")
    assert "notes" not in json.loads(json.dumps(asdict(episode)))
    assert pickle.loads(pickle.dumps(episode)) == episode
