"""Scattered errors score 0. A streak of them is no result."""

import pytest

from objnav.core.errors import ObjnavError
from objnav.running.evaluation import streaks
from objnav.running.evaluation.streaks import Streaks, isolated_errors
from objnav.runs.reader import load_run
from tests.running.evaluation.helpers import AGENTS, SCRIPTED, as_flags, running, scripted, statuses, wait_for


@pytest.fixture
def short_streaks(monkeypatch):
    monkeypatch.setattr(streaks, "STREAK", 2)


def after(results):
    """Each letter is a worker's result, a capital for a success. Gives the streaks, and what was cleared."""
    found, cleared = Streaks(), []
    for letter in results:
        if letter.isupper():
            cleared += found.add_success(letter.lower())
        else:
            found.add_error(letter, letter)
    return tuple("".join(errors) for errors in (found.current(), found.final(), cleared))


@pytest.mark.parametrize(
    ("results", "current", "final", "cleared"),
    [
        ("aaaaAaaaa", "", "", "aaaa"),
        ("aaaaa", "aaaaa", "aaaaa", ""),
        ("ABCDEabcde", "abcde", "abcde", ""),  # a quota that all the workers share
        ("aBaBaBaBaB", "aaaaa", "aaaaa", ""),  # one worker's GPU, which the others' successes must not hide
        ("abcdeF", "", "abcde", ""),  # a slow episode, begun before the quota ran out
        ("abcdeFABCDE", "", "", "abcde"),  # errors are only quicker than successes
        ("aFbFcFdFeF", "", "", ""),
    ],
)
def test_what_counts_as_a_streak(results, current, final, cleared):
    assert after(results) == (current, final, cleared)


def test_recorded_errors_are_scattered_unless_they_are_neighbours():
    assert isolated_errors(range(20), {0, 2, 3, 5, 7, 9, *range(12, 17)}) == {0, 2, 3, 5, 7, 9}


@pytest.mark.slow
@pytest.mark.parametrize(("failing", "kept"), [("01", 0), ("12", 1), ("23", 2)])
def test_a_streak_anywhere_is_left_for_the_same_command(play, short_streaks, tmp_path, failing, kept):
    arguments = {"agent_args": scripted(tmp_path, dict.fromkeys(failing, "need_quota")), "limit": 4}
    with pytest.raises(ObjnavError, match=r"(?s)2 episodes in a row.*out of quota.*--keep-errors") as stop:
        play(SCRIPTED, **arguments)
    assert stop.value.exit_status == 1
    assert load_run(tmp_path / "run").stored_summary()["labels"][0] == f"partial: {kept} of 4 episodes"
    (tmp_path / "quota").touch()
    play(SCRIPTED, **arguments)
    assert statuses(tmp_path / "run") == ["ok"] * 4


def test_a_streak_of_the_agents_own_can_be_kept(play, short_streaks, tmp_path):
    summary = play(SCRIPTED, agent_args={"plan": {"0": "fail", "1": "fail"}}, limit=3, keep_errors=True)
    assert (summary["complete"], summary["errors"]) == (True, 2)


@pytest.mark.slow
def test_a_broken_process_spoils_one_episode_and_retrying_makes_no_streak(play, short_streaks, tmp_path):
    arguments = {"agent_args": {"plan": {"0": "close_output", "1": "speak", "2": "fail"}}, "limit": 3}
    for retry_errors in (False, True):
        assert play(SCRIPTED, **arguments, retry_errors=retry_errors)["complete"]
        assert statuses(tmp_path / "run") == ["agent_error", "ok", "agent_error"]


def test_an_agent_that_cannot_be_made_anew_leaves_the_run_partial(play, tmp_path):
    with pytest.raises(ObjnavError, match=r"(?s)cannot log in.*had loaded before") as stop:
        play(f"{AGENTS}:Fragile", agent_args={"notes": str(tmp_path)}, limit=3)
    assert (stop.value.exit_status, statuses(tmp_path / "run")) == (1, ["ok"])


@pytest.mark.slow
def test_a_kill_in_mid_streak_records_none_of_it(shared_server, tmp_path):
    settings = as_flags(scripted(tmp_path, {"0": None, "*": "fail_until_kill"}))
    command = ("eval", "--agent", SCRIPTED, *settings, "--server", shared_server(), "--out", tmp_path / "run")
    with running(*command) as evaluator:
        wait_for((tmp_path / "waiting").exists)
        evaluator.kill()
    assert statuses(tmp_path / "run") == ["ok"]
    (tmp_path / "refusals").write_text("more")
    with running(*command) as evaluator:
        assert "5 episodes in a row failed" in evaluator.stderr.read()
        assert evaluator.wait() == 1
    assert statuses(tmp_path / "run") == ["ok"]
