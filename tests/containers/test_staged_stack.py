"""Staging with a token from a local archive server, then both servers on what it staged."""

import json

import pytest

from tests.containers.helpers import HOST_USER, SERVICES, image, owners, run_container
from tests.containers.stack import ARCHIVES_URL
from tests.staging.server import AUTHORIZATION, TOKEN
from tests.support import run_objnav

pytestmark = pytest.mark.containers

MP3D_URL = f"{ARCHIVES_URL}/files/mp3d_habitat.zip"
MODEL_KEY = "test-model-key"
SECRETS = (*TOKEN.values(), AUTHORIZATION.split()[1], MP3D_URL)


@pytest.fixture(scope="module")
def stack(clone):
    settings = {
        **TOKEN,
        "OBJNAV_MP3D": MP3D_URL,
        "OBJNAV_CORPORA": "hm3d_v1 r2r",
        "COMPOSE_PROFILES": "vlnce",
        "VLNCE_SERVE_ARGS": "--dataset r2r",
        "OPENAI_API_KEY": MODEL_KEY,
    }
    with clone(**settings) as stack:
        stack.up()
        yield stack


def test_servers_start_once_staging_has_finished(stack):
    states = {name: container.attrs["State"] for name, container in stack.containers().items()}
    assert states["staging"]["ExitCode"] == 0
    assert states["staging"]["FinishedAt"] < min(states[name]["StartedAt"] for name in ("objnav", "vlnce"))
    assert owners(stack.folder / "data") == {HOST_USER}


@pytest.mark.parametrize(
    ("service", "dataset", "episodes"), [("objnav", "hm3d_v1", 30), ("vlnce", "r2r", 15)]
)
def test_the_oracle_is_scored_from_outside(stack, tmp_path, service, dataset, episodes):
    out = tmp_path / "run"
    done = run_objnav("eval", "--server", stack.url(service), "--agent", "oracle", "--out", out)
    assert done.returncode == 0, done.stderr
    summary = json.loads((out / "summary.json").read_bytes())
    assert (summary["episodes"], summary["errors"], summary["metrics"]["success"]) == (episodes, 0, 1)
    assert summary["metrics"]["spl"] > 0.9
    assert f'"{dataset}"' in (out / "run.json").read_text()


def test_the_token_is_in_no_log_inspection_or_staged_file(stack):
    seen = [stack.logs(), stack.compose("config").stdout]
    seen += [json.dumps(container.attrs) for container in stack.containers().values()]
    seen += [file.read_text("latin-1") for file in (stack.folder / "data").rglob("*") if file.is_file()]
    assert [secret for secret in SECRETS if any(secret in text for text in seen)] == []


@pytest.mark.parametrize("service", SERVICES)
def test_the_token_is_in_no_image(stack, service):
    built = stack.engine.images.get(image(service))
    assert not any(secret in json.dumps([built.attrs, built.history()]) for secret in SECRETS)
    patterns = [option for secret in SECRETS for option in ("-e", secret)]
    search = "grep -rlF \"$@\" $(ls -d /* | grep -vxE '/(proc|sys|dev)'); echo $?"
    assert run_container(image(service), "sh", "-c", search, "sh", *patterns, user="0") == "1\n"


def test_only_staging_has_the_token_and_only_clients_have_the_model_key(stack):
    containers = stack.containers()
    assert TOKEN["MATTERPORT_TOKEN_SECRET"].encode() in b"".join(
        containers["staging"].get_archive("/run/secrets")[0]
    )
    for name in ("objnav", "vlnce", "ui"):
        assert containers[name].exec_run(["test", "-e", "/run/secrets"]).exit_code == 1
    assert [name for name, container in containers.items() if MODEL_KEY in json.dumps(container.attrs)] == [
        "ui"
    ]


def test_a_token_that_fails_is_an_error_until_it_is_corrected(clone):
    with clone(**{**TOKEN, "MATTERPORT_TOKEN_SECRET": "mistyped"}) as stack:
        assert stack.compose("up", "--detach", "objnav", check=False).returncode != 0
        assert stack.containers()["objnav"].status == "created"
        log = stack.logs("staging")
        assert "token was rejected" in log
        assert "docker compose down" in log
        assert "mistyped" not in log

        stack.write_env(**TOKEN)
        stack.down()
        stack.compose("up", "--detach", "objnav")
        assert (stack.folder / "data/datasets/objectnav/hm3d/v1/val/val.json.gz").is_file()
