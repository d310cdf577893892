"""Only reading a frame renders one."""

import pytest

from objnav import Action, Client, Waypoint
from objnav.core.errors import InputError
from tests.agents.graphs import helpers as graphs
from tests.agents.helpers import Scripted, play


class FrameCounter(Client):
    frames = depths = trips = 0

    def request(self, method, path, body=None):
        answer = super().request(method, path, body)
        if path == "/calls":
            self.frames += sum(outputs.get("rgb") is not None for outputs in answer["outputs"])
            self.depths += sum(outputs.get("depth") is not None for outputs in answer["outputs"])
            self.trips += 1
        return answer


@pytest.fixture(params=["sample", "sample_vln"])
def counter(shared_server, request):
    with FrameCounter(shared_server(request.param)) as client:
        yield client


def test_all_but_the_frames_is_read_without_rendering(counter):
    read = []

    def sense(seen):
        read.append((seen.gps, seen.compass, seen.intrinsics, seen.pose))
        return Action.STOP

    moves = (Action.LEFT, lambda seen: Waypoint((seen.gps[0] + 1, 0)), Action.RIGHT)
    play(counter, Scripted(*moves, sense))
    assert counter.frames == 0
    rendered = counter.observe()
    assert read == [(rendered.gps, rendered.compass, rendered.intrinsics, rendered.pose)]
    assert rendered.gps[0] > 0.2


def test_a_frame_can_be_read_after_gps(counter):
    play(counter, Scripted(lambda seen: int(abs(seen.gps[0]) < 0.01 and seen.rgb.any()), Action.LEFT))
    assert counter.frames == 2  # the second came with the step, in case the agent looked again


@pytest.mark.parametrize(("sensor", "rendered"), [("rgb", (5, 0)), ("depth", (0, 5)), ("gps", (0, 0))])
def test_a_step_brings_what_was_read_last_time_and_only_that(counter, sensor, rendered):
    def read(seen):
        assert getattr(seen, sensor) is not None
        return Action.LEFT

    play(counter, Scripted(*[read] * 4))
    assert (counter.frames, counter.depths) == rendered
    assert counter.trips == 1 + 5  # the first look, and the steps


def test_an_observation_that_is_kept_has_what_was_read_and_refuses_the_rest(counter):
    kept = []

    def read(seen):
        kept.append(seen)
        return Action.LEFT if seen.depth.any() else Action.STOP

    play(counter, Scripted(read, read, read))
    assert len({seen.depth.tobytes() for seen in kept}) == 3
    counter.select(0)
    assert (counter.observe().depth == kept[0].depth).all()
    with pytest.raises(InputError, match="from an earlier step"):
        _ = kept[1].rgb


def test_a_graph_renders_only_where_a_frame_is_wired(shared_server, tmp_path):
    config = {"choices": "STOP,FORWARD", "default": "STOP"}
    nodes = [
        {"id": "loop", "type": "iterIn", "config": {"initPorts": [{"name": "go", "required": False}]}},
        {"id": "look", "type": "env_objnav__observe_egocentric"},
        {"id": "parse", "type": "textParse", "config": config},
        {"id": "step", "type": "env_objnav__step_discrete"},
        {"id": "again", "type": "iterOut"},
        {"id": "show", "type": "imageViewer"},
    ]
    document = {"nodes": nodes, "edges": []}
    graphs.wire(document, "loop.init_go look.trigger", "look.gps parse.text", "parse.index step.action")
    graphs.wire(document, "step.terminated again.stop")
    with FrameCounter(shared_server()) as client:
        for more_edges, frames in (((), 0), (["look.rgb show.rgb"], 1)):
            graphs.wire(document, *more_edges)
            client.select(0)
            graphs.play(graphs.save(document, tmp_path), client)
            assert (client.record()["actions"], client.frames) == ([Action.STOP], frames)
