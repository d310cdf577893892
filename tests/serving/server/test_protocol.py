"""The server as a stranger's client sees it, with none of our own client code."""

import base64
import io

import msgpack
import numpy as np
import pytest
import requests
from PIL import Image

MSGPACK = {"Content-Type": "application/msgpack"}
NODES = [
    "reset",
    "step_discrete",
    "step_pose",
    "observe_egocentric",
    "observe_camera_pose",
    "observe_panorama",
    "evaluate",
]


@pytest.fixture
def url(client):
    return client.url


def call(url, node, **body):
    return requests.post(f"{url}/call/env_objnav__{node}", json=body)


def unpack(response):
    def array(_code, payload):
        end = 5 + int.from_bytes(payload[1:5], "big")
        metadata = msgpack.unpackb(payload[5:end])
        return np.frombuffer(payload[end:], metadata["dtype"]).reshape(metadata["shape"])

    assert response.headers["Content-Type"] == "application/msgpack"
    return msgpack.unpackb(response.content, ext_hook=array)["outputs"]


def test_health_and_manifest(url):
    health, manifest = (requests.get(f"{url}/{route}").json() for route in ("health", "manifest"))
    assert health == {"status": "ok", "name": "env_objnav", "version": manifest["version"], "protocol": 3}
    assert manifest.keys() == {"name", "version", "description", "containers", "functions"}
    assert [function["name"] for function in manifest["functions"]] == [
        f"env_objnav__{node}" for node in (*NODES, "observe_semantic", "observe_goal", "step_free")
    ]
    for function in manifest["functions"]:
        assert function.keys() == {
            "name",
            "description",
            "input_ports",
            "output_ports",
            "config_schema",
            "ui_config",
        }
        for port in function["input_ports"] + function["output_ports"]:
            assert port.keys() == {"name", "wire_type", "description", "optional"}
        for field in function["ui_config"]["config_fields"]:
            assert field.keys() == {"name", "field_type", "label", "default", "min", "max", "step", "options"}


@pytest.mark.parametrize("dataset", ["sample", "sample_vln"])
def test_every_node_gives_exactly_its_declared_outputs_in_json(shared_server, dataset):
    url = shared_server(dataset)
    inputs = {"action": 1, "target": [0, 0, 0], "angle": 0.1, "distance": 0.25}
    for function in requests.get(f"{url}/manifest").json()["functions"]:
        if function["name"].endswith("step_free"):  # it needs a setting; tests/sim/test_free_moves.py has it
            continue
        response = requests.post(
            f"{url}/call/{function['name']}", json={"inputs": inputs, "config": {"n_views": 4}}
        )
        assert response.json()["outputs"].keys() == {port["name"] for port in function["output_ports"]}


def test_json_and_msgpack_carry_the_same_frame(url):
    as_json = requests.post(f"{url}/call/env_objnav__observe_egocentric").json()["outputs"]
    as_msgpack = unpack(requests.post(f"{url}/call/env_objnav__observe_egocentric", headers=MSGPACK))
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(as_json.pop("rgb")))), as_msgpack.pop("rgb"))
    depth = as_json.pop("depth")
    assert (depth["dtype"], depth["shape"]) == ("float32", [480, 640])
    assert base64.b64decode(depth["__ndarray__"]) == as_msgpack.pop("depth").tobytes()
    assert as_json == as_msgpack


def test_agentcanvas_runs_two_episodes(url):
    """Its evaluator's calls, in its order, with the extra keys and odd triggers that it sends."""
    info = requests.get(f"{url}/env-panel/info").json()
    assert [(field["name"], field["kind"]) for field in info["fields"]] == [
        (name, "select") for name in ("dataset", "split", "episode_index")
    ]
    assert [
        (action["name"], action["side_effect"], action["enabled_when"]) for action in info["actions"]
    ] == [
        ("play", "run_start", "idle"),
        ("pause", "run_pause", "running"),
        ("stop", "run_stop", "running"),
        ("reset", "none", "idle"),
    ]

    def node(name, **inputs):
        body = {"inputs": inputs, "config": {"_label": "x"}, "_exec": {"id": 1}}
        return unpack(requests.post(f"{url}/call/env_objnav__{name}", msgpack.packb(body), headers=MSGPACK))

    for index, scene in ((0, "flat"), (10, "scan")):
        for field, value in (("dataset", "sample"), ("split", "val"), ("episode_index", index), ("other", 1)):
            assert requests.post(f"{url}/env-panel/field/{field}", json={"value": value}).json()["available"]
        played = requests.post(f"{url}/env-panel/action/play", json={"params": {}})
        assert played.json() == {"ok": True, "side_effect": "run_start"}
        assert node("reset")["scene_id"].endswith(f"{scene}.glb")
        for action in (1, 2, 0):
            assert node("observe_egocentric", trigger={1: "a", (2, 3): [b"\xff"]})["rgb"].shape == (
                480,
                640,
                3,
            )
            assert node("step_discrete", action=action)["terminated"] == (action == 0)
        assert node("evaluate", trigger=True)["success"] == 0
        assert requests.get(f"{url}/env-panel/state").json()["current_episode"]["step_count"] == 3
        assert requests.post(f"{url}/containers/evict", json={"key": index}).json() == {
            "evicted": 0,
            "key": index,
        }


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("call/env_objnav__step", b"", 404, "Did you mean"),
        ("call/env_objnav__step_discrete", b"", 422, "0 STOP"),
        ("call/env_objnav__reset", b"{", 422, "not valid application/json"),
        ("call/env_objnav__reset", b"[" * 100_000, 422, "not valid application/json"),
        ("call/env_objnav__reset", b"[]", 422, "must be an object"),
        ("call/env_objnav__reset", b'{"inputs": 3}', 422, "inputs must be an object"),
        ("calls", b'{"calls": [{"name": 3}]}', 404, "Unknown node"),
        ("env-panel/action/rewind", b"", 422, "play, pause, stop, reset"),
        ("episode", b'{"index": 30}', 422, "0 to 29"),
        ("episode", b'{"scene": "\\ud800", "episode_id": 99}', 422, "has no episode"),
        ("configure", b'{"overrides": {"max_steps": 0}}', 422, "max_steps"),
        ("nowhere", b"", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_are_a_detail(url, route, body, status, message):
    response = requests.post(f"{url}/{route}", body)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_a_retried_step_moves_once(url):
    first, retry = (call(url, "step_discrete", inputs={"action": 1}, sequence=1).json() for _ in range(2))
    assert retry == first
    assert call(url, "step_discrete", inputs={"action": 2}, sequence=1).status_code == 409
    assert (
        call(url, "step_discrete", inputs={"action": 1}, sequence=2).json()["outputs"]["info"]["step_count"]
        == 2
    )
    assert call(url, "step_discrete", inputs={"action": 1}, sequence=1).status_code == 409
    assert requests.get(f"{url}/episode/record").json()["actions"] == [1, 1]
