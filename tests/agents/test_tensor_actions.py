"""A policy's output, as it comes from numpy or a tensor library."""

import numpy as np
import pytest

from objnav import Action, NavigationEnv, TurnAndWalk
from objnav.core.errors import InputError
from tests.agents.helpers import Scripted, play


class DeviceTensor:
    """Like torch's on a GPU, which numpy cannot read."""

    def __init__(self, values):
        self._values = values

    def tolist(self):
        return self._values

    def __array__(self, *_, **__):
        raise TypeError("can't convert a cuda:0 tensor to numpy")


class HostTensor:
    """Like TensorFlow's, which has neither `tolist` nor `item`."""

    def __array__(self, *_, **__):
        return np.array([2], np.int32)


LEFTS = [
    np.int64(2),
    np.array(2),
    np.array([[2.0]], np.float32),
    *map(DeviceTensor, (2, [2], [[2]])),
    HostTensor(),
]


def test_an_agent_may_answer_with_one(client):
    record = play(client, Scripted(*LEFTS, DeviceTensor([0])))
    assert record["actions"] == [Action.LEFT] * len(LEFTS) + [Action.STOP]


def test_gymnasium_takes_one(client):
    with NavigationEnv(client) as env:
        env.reset()
        env.step(DeviceTensor([[2]]))
    assert client.record()["actions"] == [Action.LEFT]


def test_a_turn_and_walk_may_hold_them(vln_client):
    record = play(vln_client, Scripted(TurnAndWalk(DeviceTensor(0.5), DeviceTensor([0.25]))))
    assert (record["actions"], record["turns"]) == ([1, 0], [[0, 0.5]])


@pytest.mark.parametrize("values", [[1, 2], [], 1.5, True, [9]])
def test_any_other_tensor_is_refused(client, values):
    with pytest.raises(InputError, match="action must be one of"):
        client.step(DeviceTensor(values))
    assert client.record()["actions"] == []
