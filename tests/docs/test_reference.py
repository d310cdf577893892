"""The generated reference pages, the checks of the public docstrings, and the site."""

import functools
import http.server
import re
import subprocess
import sys
import threading

import pytest

import objnav
from tests.browser import page  # noqa: F401
from tests.docs.manual import ROOT

griffe = pytest.importorskip("griffe", reason="needs the dev extra")

from scripts.docs import python_api  # noqa: E402

INCOMPLETE = '''
def bare(): ...

def vague(size: int, name: str) -> int:
    """Do something.

    Args:
        size: A size.
    """
    raise ValueError

class Thing:
    """A thing."""

    weight: float
'''


def test_the_generated_pages_are_up_to_date():
    done = subprocess.run([sys.executable, ROOT / "scripts/docs/generate.py", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_an_incomplete_docstring_is_noticed():
    with griffe.temporary_visited_module(INCOMPLETE) as module:
        gaps = {name: list(python_api.gaps_in(item)) for name, item in module.members.items()}
    assert gaps == {
        "bare": ["a docstring"],
        "vague": ["the arguments name", "its result", "its errors"],
        "Thing": ["the attributes weight"],
    }


@pytest.mark.slow
def test_the_linter_requires_docstrings_wherever_the_public_api_is_defined():
    def is_linted(file):
        command = [sys.executable, "-m", "ruff", "check", "--stdin-filename", file, "-"]
        source = '"""A module."""\n\n\ndef bare() -> None:\n    pass\n'
        return (
            "D103" in subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True).stdout
        )

    assert [
        file for file in {item.filepath for item in python_api.public_objects()} if not is_linted(file)
    ] == []


def test_the_citation_has_this_version():
    assert f"\nversion: {objnav.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_the_site_is_searchable_fits_a_phone_and_loads_nothing_from_other_hosts(site, page):  # noqa: F811
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{site}/?q=sunken+viewpoints")
    page.wait_for_selector(".md-search-result__link[href*='reference/tasks']")

    page.set_viewport_size({"width": 375, "height": 700})
    for name in (
        "",
        "guides/agents/",
        "reference/python/",
        "reference/commands/",
        "reference/stock-habitat/",
    ):
        page.goto(f"{site}/{name}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    assert [url for url in requested if not re.match(f"{site}|data:|blob:", url)] == []
