import numpy as np
import pytest

from objnav import Client, LocalServer, evaluate
from objnav.core.errors import InputError
from objnav.runs import load_run
from tests.agents.helpers import play
from tests.support import SAMPLE_VLN_INDEX, copy_sample, read_gz, write_gz


class Theirs:
    def __init__(self, answers):
        self.answers = answers

    def reset(self):
        self.seen = []

    def act(self, observations):
        self.seen.append(observations)
        return self.answers[len(self.seen) - 1]


@pytest.mark.slow
def test_it_runs_under_eval_and_may_answer_in_any_of_habitats_forms(shared_server, tmp_path):
    answers = [1, "turn_left", "TURN_RIGHT", {"action": 4}, {"action": "look_down", "action_args": {}}]
    answers += [np.int64(2), {"action": {"action": "STOP"}}]
    evaluate(Theirs, servers=[shared_server()], agent_args={"answers": answers}, limit=2, out=tmp_path)
    assert [(r.actions, r.aids) for r in load_run(tmp_path).episodes()] == [([1, 2, 3, 4, 5, 2, 0], [])] * 2


def test_it_gets_habitats_dict_with_normalised_depth(client):
    play(client, agent := Theirs(["turn_left", "stop"]))
    seen = agent.seen[-1]
    shapes = {"rgb": (480, 640, 3), "depth": (480, 640, 1), "gps": (2,), "compass": (1,), "objectgoal": (1,)}
    assert {name: value.shape for name, value in seen.items()} == shapes
    assert (0 < seen["depth"].max() <= 1, seen["compass"][0]) == (True, pytest.approx(np.pi / 6))
    assert seen["objectgoal"][0] == client.episodes()[0]["category_id"]


def test_an_instruction_comes_with_the_files_tokens_and_an_unknown_action_with_the_nearest(tmp_path):
    index = copy_sample(tmp_path / "data") / SAMPLE_VLN_INDEX
    document = read_gz(index)
    for episode in document["episodes"]:
        episode["instruction"] = {"instruction_text": "Go.", "instruction_tokens": [7, 1, 0]}
    with LocalServer(write_gz(index, document), backend="embedded") as server, Client(server.url) as client:
        play(client, agent := Theirs(["STOP"]))
        assert agent.seen[0]["instruction"] == {"text": "Go.", "tokens": [7, 1, 0]}
        with pytest.raises(InputError, match="Did you mean 'move_forward'"):
            play(client, Theirs(["forward"]))
