"""The commands in the guide to plug-ins, which add the example to an image."""

import pytest

from tests.containers.helpers import TAG, image

pytestmark = pytest.mark.containers


def test_the_stack_serves_and_verifies_a_task_from_a_derived_image(clone):
    derived = f"objnav/pointnav:{TAG}"
    with clone(OBJNAV_IMAGE=derived, OBJNAV_SERVE_ARGS="--dataset sample_pointnav") as stack:
        base = f"BASE={image('objnav')}"
        stack.run("docker", "build", "--build-arg", base, "--tag", derived, "examples/pointnav")
        stack.up("objnav")
        stack.compose(
            "run", "--rm", "evaluator", OBJNAV_EVAL_ARGS="--agent beeliner --limit 2 --out beeliner"
        )
        verdict = stack.compose("run", "--rm", "evaluator", "objnav", "verify", "beeliner", "--strict")
    assert "Task: pointnav" in verdict.stdout
    assert "VERIFIED: 2 episodes, 0 errors" in verdict.stdout
