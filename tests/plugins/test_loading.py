"""A faulty plug-in gets one clear message, and harms nothing else."""

import pytest

from objnav.benchmarks.episodes import SAMPLE_ROOT
from tests.plugins.helpers import HERE, install, install_tour, with_path, write_tours
from tests.support import SAMPLE_INDEX, edited_sample, run_objnav

TOUR = (HERE / "tour.py").read_text()
FAULTS = {
    "an import fails": ("import not_a_package", "No module named 'not_a_package'"),
    "no definition": ("Tour = 3", "not a subclass of objnav.plugins.TaskDefinition"),
    "another name": (TOUR.replace('name="tour"', 'name="trip"'), "have the name trip"),
    "a taken number": (TOUR.replace("NEXT_GOAL = 6", "NEXT_GOAL = 5"), "numbers from 6 up"),
    "a metric missing": (TOUR.replace("(*COMMON_METRICS, ", "(COMMON_METRICS[0], "), "COMMON_METRICS"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_plug_in_is_named(tmp_path, fault):
    source, complaint = FAULTS[fault]
    install(tmp_path, "tours", "1.0", tasks={"tour": "tour:Tour"})
    (tmp_path / "tour.py").write_text(source)
    episodes = write_tours(tmp_path / "tours.json.gz")
    done = run_objnav("episodes", "--dataset", episodes, "--task", "tour", env=with_path(tmp_path))
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert complaint in done.stderr
    assert "tours 1.0" in done.stderr


def test_a_broken_plug_in_does_not_stop_other_tasks(tmp_path):
    install(tmp_path, "tours", "1.0", tasks={"tour": "missing:Tour"})
    done = run_objnav("episodes", "--dataset", SAMPLE_ROOT / SAMPLE_INDEX, env=with_path(tmp_path))
    assert (done.returncode, done.stderr.count("cannot load the task plug-in tour")) == (0, 1)


def test_a_plug_in_cannot_replace_a_built_in_task_or_claim_its_episodes(tmp_path):
    install(tmp_path, "greedy", "1.0", tasks={"objectnav": "missing:Task", "tour": "tour:Tour"})
    (tmp_path / "tour.py").write_text(TOUR.replace('"sights" in entry', "True"))
    own = edited_sample(tmp_path / "own", lambda document: None)
    for data in (["sample"], [own, "--task", "objectnav"]):
        done = run_objnav("episodes", "--dataset", *data, env=with_path(tmp_path))
        assert (done.returncode, done.stderr) == (0, "")


def test_two_packages_with_one_task_name_are_refused(tmp_path):
    install(install_tour(tmp_path), "rival", "3", tasks={"tour": "tour:Tour"})
    episodes = write_tours(tmp_path / "tours.json.gz")
    done = run_objnav("episodes", "--dataset", episodes, "--task", "tour", env=with_path(tmp_path))
    assert (done.returncode, "each have a task named tour" in done.stderr) == (2, True)
