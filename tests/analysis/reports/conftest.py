import pytest

from tests.analysis.reports.helpers import MARKUP, failed, lines, mixed, oracle, play, save


@pytest.fixture(scope="session")
def oracle_run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("oracle"), oracle, name="oracle")


@pytest.fixture(scope="session")
def mixed_run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("mixed"), mixed, name="mixed")


@pytest.fixture(scope="session")
def troubled_run(tmp_path_factory):
    """VLN-CE, partial and non-standard, with one error of each kind and markup wherever users write."""
    folder = tmp_path_factory.mktemp("troubled")
    run = play(folder, oracle, dataset="sample_vln", name=MARKUP, overrides={"max_steps": 1000})
    records = [{**record, "instruction": MARKUP} for record in lines(run)][:-1]
    for index, status in enumerate(("agent_error", "timeout", "infrastructure_error")):
        records[index] = failed(run, records[index], status, MARKUP)
    return save(folder, run.header, records)
