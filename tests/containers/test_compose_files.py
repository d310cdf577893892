"""The Compose files and the workflows, without starting anything."""

import json
import os
import re
import shutil

import pytest
import yaml

from tests.containers.helpers import REPOSITORY, run

pytestmark = pytest.mark.containers

PROFILES = [(), ("vlnce",), ("evaluator",), ("vlnce", "evaluator")]


def config(*options, env_file=os.devnull):
    settings = {
        name: value for name, value in os.environ.items() if not name.startswith(("OBJNAV_", "COMPOSE_"))
    }
    command = ("docker", "compose", "--env-file", env_file, *options, "config", "--format", "json")
    done = run(*command, cwd=REPOSITORY, env=settings)
    assert done.stderr == ""
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("profiles", PROFILES, ids="+".join)
@pytest.mark.parametrize("cpu", [False, True])
def test_every_profile_and_override_is_valid(engine, profiles, cpu):
    files = ["--file=compose.yaml", *["--file=compose.cpu.yaml"] * cpu]
    services = config(*files, *(f"--profile={profile}" for profile in profiles))
    assert services.keys() == {"staging", "objnav", "ui", *profiles}
    with_gpu = {name for name, service in services.items() if "nvidia" in json.dumps(service.get("deploy"))}
    assert with_gpu == (set() if cpu else services.keys() & {"objnav", "vlnce"})


def test_the_example_settings_are_valid_and_complete(engine, tmp_path):
    example = re.sub(r"^#(?=[A-Z_0-9]+=)", "", (REPOSITORY / ".env.example").read_text(), flags=re.MULTILINE)
    (tmp_path / "env").write_text(example)
    assert config(env_file=tmp_path / "env")["vlnce"]["command"][-2:] == ["--split", "val_unseen"]
    used = re.findall(
        r"\b(?:OBJNAV|VLNCE|STAGING|MATTERPORT|OPENAI)_\w+", (REPOSITORY / "compose.yaml").read_text()
    )
    assert [name for name in used if not name.endswith("_FILE") and f"\n{name}=" not in example] == []


def workflows():
    return sorted((REPOSITORY / ".github/workflows").glob("*.yml"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows_pass_actionlint():
    assert len(workflows()) == 3
    run("actionlint", *workflows(), cwd=REPOSITORY)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_the_shell_scripts_pass_shellcheck():
    folders = ("images/common", "scripts/images", "scripts/reference")
    files = [file for folder in folders for file in (REPOSITORY / folder).iterdir() if file.is_file()]
    run("shellcheck", *(file for file in files if re.match(r"#!.*sh\n", file.read_text())))


def test_pull_requests_reach_neither_the_gpu_runner_nor_a_secret():
    guarded = [file for file in workflows() if re.search(r"self-hosted|secrets\.", file.read_text())]
    assert guarded
    for file in guarded:
        triggers = yaml.safe_load(file.read_text())[True]  # YAML reads the key `on` as a boolean
        assert triggers.keys() <= {"push", "schedule", "workflow_dispatch"}
