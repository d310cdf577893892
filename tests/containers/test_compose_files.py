"""The Compose files and the workflows, without starting anything."""

import json
import os
import re
import shutil

import pytest
import yaml

from tests.containers.helpers import REPOSITORY, SERVICES, run

pytestmark = pytest.mark.containers

PROFILES = [(), ("vlnce",), ("evaluator",), ("agent",), ("vlnce", "evaluator", "agent")]


def config(*options, env_file=os.devnull, **settings):
    basics = {name: os.environ[name] for name in ("PATH", "HOME", "DOCKER_CONFIG") if name in os.environ}
    command = ("docker", "compose", "--env-file", env_file, *options, "config", "--format", "json")
    done = run(*command, cwd=REPOSITORY, env={**basics, **settings})
    assert done.stderr == ""
    return json.loads(done.stdout)


@pytest.mark.parametrize("profiles", PROFILES, ids="+".join)
@pytest.mark.parametrize("cpu", [None, "by setting"])
def test_every_profile_is_valid_on_a_gpu_and_on_the_cpu(engine, profiles, cpu):
    options = ("--file=compose.yaml", *(f"--profile={profile}" for profile in profiles))
    services = config(*options, OBJNAV_DEVICE="cpu" if cpu == "by setting" else "", OBJNAV_WORKERS="3")[
        "services"
    ]
    assert services.keys() == {"staging", "objnav", "ui", *profiles}
    with_gpu = {name for name, service in services.items() if "nvidia" in json.dumps(service.get("deploy"))}
    assert with_gpu == (set() if cpu else services.keys() & {"objnav", "vlnce", "agent"})
    assert services["objnav"]["scale"] == 3


def gpu_choices(**settings):
    """For each service with GPUs: the driver, the devices that it is given, and those that CUDA shows."""
    services = config("--profile=*", **settings)["services"]
    choices = {}
    for name in ("objnav", "vlnce", "agent"):
        (request,) = services[name]["deploy"]["resources"]["reservations"]["devices"]
        visible = services[name]["environment"].get("CUDA_VISIBLE_DEVICES")
        choices[name] = (request["driver"], request["device_ids"], visible)
    return choices


def test_the_toolkit_s_hook_is_asked_for_the_chosen_gpus(engine):
    assert list(gpu_choices(OBJNAV_GPU="2,3").values()) == [("nvidia", ["2,3"], None)] * 3


@pytest.mark.parametrize(
    ("settings", "servers", "agent"),
    [
        ({}, "0", "0"),
        ({"OBJNAV_GPU": "2,3", "OBJNAV_WORKERS": "4"}, "2,3", "2,3"),
        ({"OBJNAV_GPU": "2,3", "OBJNAV_AGENT_GPU": "4,5,6"}, "2,3", "4,5,6"),
    ],
)
def test_cdi_is_asked_for_a_device_that_it_has_and_cuda_chooses(engine, settings, servers, agent):
    assert gpu_choices(OBJNAV_DEVICE="cdi", **settings) == {
        "objnav": ("cdi", ["nvidia.com/gpu=all"], servers),
        "vlnce": ("cdi", ["nvidia.com/gpu=all"], servers),
        "agent": ("cdi", ["nvidia.com/gpu=all"], agent),
    }


def test_no_two_users_share_a_name_of_a_stack_or_an_image(engine):
    users = [
        {"USER": "alice"},
        {"USER": "Bob.Smith@LAB"},
        {"USER": "root", "SUDO_USER": "alice"},
        {"USER": "root", "SUDO_USER": "carol"},
        {"LOGNAME": "dave"},
        {"PWD": "/home/erin/objnav"},
        {"USER": "alice", "COMPOSE_PROJECT_NAME": "second"},
    ]
    stacks = [config("--profile=*", **user) for user in users]
    assert len({stack["name"] for stack in stacks}) == len(users)
    images = {service["image"] for stack in stacks for service in stack["services"].values()}
    assert len(images) == 4 * len(users)
    assert all(re.fullmatch(r"objnav/\w+:[\w-]+", name) for name in images)


def test_published_images_are_pulled_and_never_built(engine):
    published = {f"{name.upper()}_IMAGE": f"registry.invalid/{name}:1" for name in SERVICES}
    services = config("--profile=vlnce", "--profile=evaluator", **published)["services"]
    assert {service["image"] for service in services.values()} == set(published.values())
    assert [name for name, service in services.items() if "build" in service] == []
    assert [name for name in SERVICES if "pull_policy" in services[name]] == []


def test_the_example_settings_are_valid_and_complete(engine, tmp_path):
    example = re.sub(r"^#(?=[A-Z_0-9]+=)", "", (REPOSITORY / ".env.example").read_text(), flags=re.MULTILINE)
    (tmp_path / "env").write_text(example)
    assert config(env_file=tmp_path / "env")["services"]["vlnce"]["command"][-2:] == ["--split", "val_unseen"]
    text = "".join(file.read_text() for file in REPOSITORY.glob("compose*.yaml"))
    used = set(re.findall(r"\b(?:OBJNAV|VLNCE|STAGING|MATTERPORT|OPENAI)_\w+\b(?!: \S)", text))
    assert [name for name in used if f"\n{name}=" not in example] == []


def test_a_token_that_is_quoted_as_the_example_shows_arrives_whole(engine, tmp_path):
    example = (REPOSITORY / ".env.example").read_text()
    edited = example.replace("#OBJNAV_TOKEN=''", "OBJNAV_TOKEN='$abc #d'").replace("\n", "\r\n")
    (tmp_path / "env").write_bytes(edited.encode())
    token = config(env_file=tmp_path / "env")["services"]["objnav"]["environment"]["OBJNAV_TOKEN"]
    assert token.replace("$$", "$") == "$abc #d"


def workflows():
    return sorted((REPOSITORY / ".github/workflows").glob("*.yml"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint():
    assert len(workflows()) == 6
    run("actionlint", *workflows(), cwd=REPOSITORY)


@pytest.mark.parametrize("name", ["images", "gpu", "release"])
def test_the_workflow_runs_the_habitat_tests_in_the_images(name):
    (job,) = yaml.safe_load((REPOSITORY / f".github/workflows/{name}.yml").read_text())["jobs"].values()
    commands = [line for step in job["steps"] for line in step.get("run", "").splitlines()]
    assert "scripts/images/test-habitat" in commands


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_shell_scripts_pass_shellcheck():
    folders = ("images/common", "images/tests", "scripts/images", "scripts/reference", "agents/template")
    files = [file for folder in folders for file in (REPOSITORY / folder).iterdir() if file.is_file()]
    run("shellcheck", *(file for file in files if re.match(rb"#!.*sh\n", file.read_bytes())))


def test_pull_requests_reach_neither_the_gpu_runner_nor_a_secret():
    guarded = [file for file in workflows() if re.search(r"self-hosted|secrets\.", file.read_text())]
    assert guarded
    for file in guarded:
        triggers = yaml.safe_load(file.read_text())[True]  # YAML reads the key `on` as a boolean
        assert triggers.keys() <= {"push", "schedule", "workflow_dispatch"}
