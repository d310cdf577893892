"""A fault in the data leaves the run partial, however the agent meets it."""

import contextlib

import pytest

from objnav import Action, Agent, LocalServer, ObjnavError, evaluate, open_run
from objnav.analysis.verification.verify import verify
from objnav.core.errors import DataError
from objnav.runs.reader import load_run
from tests.support import SAMPLE_INDEX, SAMPLE_ROOT, copy_sample, edited_sample

EPISODES = ["flat/0", "scan/0"]


class Labels(Agent):
    def __init__(self, reaction):
        self.reaction = reaction

    def act(self, observation):
        try:
            observation.semantic  # noqa: B018
        except ObjnavError as error:
            if self.reaction == "raises":
                raise
            if self.reaction == "wraps":
                raise RuntimeError("perception failed") from error
        return Action.STOP


@pytest.fixture(scope="module")
def url(_own_environment, tmp_path_factory):
    """A server whose scene `flat` has no semantic files."""
    root = copy_sample(tmp_path_factory.mktemp("data") / "root")
    for file in (root / "scene_datasets/reference/flat").glob("flat.semantic.*"):
        file.unlink()
    with LocalServer(root / SAMPLE_INDEX, backend="embedded") as server:
        yield server.url


def recorded(folder):
    run = load_run(folder)
    return [(str(record.key), record.status) for record in run.episodes()], run.stored_summary()["complete"]


@pytest.mark.parametrize("reaction", ["raises", "wraps", "goes on"])
def test_in_eval(url, tmp_path, reaction):
    with pytest.raises(DataError, match="semantic"):
        evaluate(Labels(reaction), servers=[url], episodes=EPISODES, out=tmp_path)
    assert recorded(tmp_path) == ([("scan/0", "ok")], False)


@pytest.mark.parametrize("reaction", ["wraps", "goes on"])
def test_in_a_loop(url, tmp_path, reaction):
    with open_run(tmp_path, server=url, episodes=EPISODES) as run:
        while run.remaining:
            episode = run.begin()
            with contextlib.suppress(RuntimeError):
                episode.step(Labels(reaction).act(episode.observation))
    assert recorded(tmp_path) == ([("scan/0", "ok")], False)


@pytest.mark.slow
def test_an_episode_whose_goal_was_lost_from_its_file_is_flagged(tmp_path):
    def shorten_first(document):
        document["episodes"][0]["info"] = {"geodesic_distance": 0.05}

    index = edited_sample(tmp_path / "val", shorten_first)
    summary = evaluate(
        Labels("raises"), index, None, SAMPLE_ROOT, backend="embedded", limit=2, out=tmp_path / "run"
    )
    assert summary["flags"]["goal_lost"] == 1
    verdict = verify(load_run(tmp_path / "run"))
    assert (verdict.faults, "- goals lost: in 1 of 2 episodes" in verdict.to_text()) == ([], True)
