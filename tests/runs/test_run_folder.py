import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from objnav.core.errors import DataError
from objnav.runs.reader import load_run
from objnav.runs.redaction import HIDDEN, Redactor
from objnav.runs.summary import Tally
from tests.running.evaluation.helpers import editing, read_json, records


def test_the_summary_is_the_mean_of_the_records_in_any_order(random_run):
    run = load_run(random_run)
    lines = list(run.episodes())
    summary = read_json(random_run / "summary.json")
    assert (summary["episodes"], summary["errors"], summary["complete"]) == (30, 0, True)
    assert summary["metrics"]["soft_spl"] == pytest.approx(sum(r.metrics["soft_spl"] for r in lines) / 30)
    random.Random(0).shuffle(lines)
    assert Tally(run.header, lines).summary() == summary


def test_the_header_says_how_the_run_was_made(random_run):
    header = load_run(random_run).header
    assert (header["backend"], header["seed"], header["agent"]["name"]) == ("embedded", 7, "random")
    assert sorted(header["scenes"]) == ["flat", "scan", "storeys"]
    assert len(header["data"]["episode_files"]) == 4
    (launch,) = header["launches"]
    assert launch["episode_seconds"] == 500 * 30
    assert launch["servers"][0]["simulator"]["renderer"] == "embedded (CPU)"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.data())
def test_a_file_cut_anywhere_gives_its_whole_records(random_run, run_copy, data):
    whole = (random_run / "episodes.jsonl").read_bytes()
    cut = data.draw(st.integers(0, len(whole)))
    (run_copy / "episodes.jsonl").write_bytes(whole[:cut])
    assert len(records(run_copy)) == whole[: cut + 1].count(b"\n")


def test_a_copy_with_a_bom_and_crlf_reads_the_same(random_run, run_copy):
    for name in ("run.json", "episodes.jsonl"):
        (run_copy / name).write_bytes(
            b"\xef\xbb\xbf" + (run_copy / name).read_bytes().replace(b"\n", b"\r\n")
        )
    assert records(run_copy) == records(random_run)


def test_records_without_line_feeds_are_not_taken_for_one_torn_line(run_copy):
    file = run_copy / "episodes.jsonl"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(DataError, match="line 1 is damaged"):
        records(run_copy)


@pytest.mark.parametrize(
    ("field", "value"),
    [("actions", ["left"]), ("status", "fine"), ("metrics", {"spl": float("nan")}), ("path", [[1]])],
)
def test_a_damaged_record_is_named_by_its_line(run_copy, field, value):
    with editing(run_copy / "episodes.jsonl") as lines:
        lines[2][field] = value
    with pytest.raises(DataError, match=r"episodes\.jsonl, line 3 is damaged"):
        records(run_copy)


def test_a_record_without_one_of_its_fields_is_damaged(run_copy):
    with editing(run_copy / "episodes.jsonl") as lines:
        del lines[2]["aids"]
    with pytest.raises(DataError, match="line 3 is damaged: it lacks `aids`"):
        records(run_copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "newer objnav"),
        ({"metrics": ["success"]}, "lacks a metric"),
        ({"task": {}}, "damaged"),
        ({"seed": "x"}, "damaged.*seed"),
    ],
)
def test_a_header_that_cannot_be_read_is_refused(run_copy, change, message):
    with editing(run_copy / "run.json") as header:
        header.update(change)
    with pytest.raises(DataError, match=message):
        load_run(run_copy)


def test_secrets_are_hidden_and_settings_are_not(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "from-the-environment")
    plain = {"max_tokens": 5, "key_frames": "all", "top_k": 3}
    secret = {"apiKey": "abc", "llm": {"token": "nested-secret"}, "url": "http://me:pw@host/v1"}
    redactor = Redactor({**plain, **secret})
    assert redactor.settings() == {
        **plain,
        "apiKey": HIDDEN,
        "llm": {"token": HIDDEN},
        "url": f"http://{HIDDEN}@host/v1",
    }
    assert redactor.command(["--agent-arg=apiKey=abc", "top_k=3"]) == [
        f"--agent-arg=apiKey={HIDDEN}",
        "top_k=3",
    ]
    assert redactor.command(["--hf-token", "x", "--password=y"]) == [
        "--hf-token",
        HIDDEN,
        f"--password={HIDDEN}",
    ]
    assert redactor.hide(["nested-secret or from-the-environment"]) == [f"{HIDDEN} or {HIDDEN}"]
