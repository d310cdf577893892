import json
import math

import pytest

from objnav.benchmarks.tasks import Task
from objnav.core.errors import InputError
from tests.support import OBJECTNAV, TASKS


def test_fingerprints_tell_tasks_and_overrides_apart():
    longer = OBJECTNAV.with_overrides({"max_steps": 1000})
    assert len({task.fingerprint for task in (*TASKS.values(), longer)}) == len(TASKS) + 1
    assert (longer.deviations, OBJECTNAV.deviations) == ({"max_steps": 1000}, {})
    assert Task.from_json(json.loads(json.dumps(longer.to_json()))).fingerprint == longer.fingerprint


def test_the_standard_tasks_keep_the_fingerprints_that_stored_runs_have():
    assert {name: task.fingerprint for name, task in TASKS.items()} == {
        "goat": "ede523088b3b",
        "imagenav": "22309cd4ae6b",
        "objectnav": "c62fdc706805",
        "ovon": "4603bb427971",
        "r2r": "2a5d2c9648b5",
        "rxr": "49046c9344eb",
    }


def test_restating_a_standard_value_changes_nothing():
    assert OBJECTNAV.with_overrides({"max_depth": 5, "max_steps": 500.0}).fingerprint == OBJECTNAV.fingerprint


@pytest.mark.parametrize(
    "overrides",
    [
        {"max_steps": 0},
        {"max_steps": 1.5},
        {"max_steps": True},
        {"success_radius": math.nan},
        {"rgb_width": 100_000},
        {"min_depth": 6},
        {"sliding": "yes"},
        {"body_radius": 9},
    ],
)
def test_a_bad_override_is_named(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        OBJECTNAV.with_overrides(overrides)
