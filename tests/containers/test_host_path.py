"""Paths in messages are those of the host."""

from pathlib import Path

import pytest

from objnav.core import container


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Stands in for /runs, which is a scoring container's working directory."""
    monkeypatch.setattr(container, "_RUNS", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("host_runs", ["./runs", "/srv/lab's runs/", "~/runs", "../runs"])
def test_a_path_under_runs_is_mapped_into_the_host_s_folder(runs, monkeypatch, host_runs):
    monkeypatch.setenv("OBJNAV_HOST_RUNS", host_runs)
    for path in (Path("oracle/report.html"), runs / "oracle/report.html", Path("a/../oracle/report.html")):
        assert container.host_path(path) == Path(host_runs, "oracle/report.html")


def test_a_path_outside_runs_is_unchanged(runs, monkeypatch):
    monkeypatch.setenv("OBJNAV_HOST_RUNS", "./runs")
    for path in (Path("../elsewhere"), Path(f"{runs}-2/report.html")):
        assert container.host_path(path) == path


def test_every_path_is_unchanged_outside_a_container(runs, monkeypatch):
    monkeypatch.delenv("OBJNAV_HOST_RUNS", raising=False)
    assert container.host_path(Path("oracle/report.html")) == Path("oracle/report.html")
