"""Follows a page of the manual as a reader would. docs/development/testing.md describes the conventions."""

import contextlib
import importlib.util
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

import objnav
from objnav.core.storage import cache_folder
from objnav.serving.plan import habitat_python
from tests.support import OBJECTNAV

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]

_BLOCK = re.compile(
    r"(?:Save this as `(?P<file>\S+)`:\n\n|<!-- (?P<directive>[^\n]*) -->\n)?"
    r"```(?P<language>\w+)\n(?P<text>.*?)```\n"
    r"(?:(?<=```\n)\n```text\n(?P<output>.*?)```)?",
    re.DOTALL,
)
_SERVES = re.compile(r"objnav (serve|ui|view) ")
_DEFAULT_SERVER = "http://127.0.0.1:8000"
_NOT_IN_A_CLONE = (".*", "__pycache__", "cache", "data", "site", "weights")


@dataclass
class Block:
    language: str
    text: str
    file: str  # to save it as
    output: str
    directives: dict

    @property
    def is_run(self):
        return self.language == "sh" and "not run" not in self.directives


def blocks_of(page):
    found = []
    for match in _BLOCK.finditer(page.read_text(encoding="utf-8")):
        name, _, value = (match["directive"] or "").partition(": ")
        directives = {name: value} if name else {}
        found.append(
            Block(match["language"], match["text"], match["file"], match["output"] or "", directives)
        )
    return found


def missing_line(expected, printed):
    """The first expected line that was not printed in its turn, if any."""
    lines = iter(printed.splitlines())
    for wanted in filter(str.strip, expected.splitlines()):
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        if not any(re.fullmatch(pattern, line.rstrip()) for line in lines):
            return wanted
    return None


class Reader:
    """A terminal in an empty folder, with objnav on its path."""

    def __init__(self, scratch, request):
        self.folder = scratch / "work"
        self.folder.mkdir()
        self._state = scratch / "variables"
        self._state.touch()
        self._request = request
        self._server = _DEFAULT_SERVER
        self._programs = scratch / "bin"
        self._programs.mkdir()
        for name, words in {"python": "", "objnav": "-m objnav", "objnav-stage": "-m staging"}.items():
            (self._programs / name).write_text(
                f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n'
            )
            (self._programs / name).chmod(0o755)
        self._variables = {"OBJNAV_PYTHON": "", "VLNCE_PYTHON": "", "PYTHON": sys.executable}

    def follow(self, page):
        """Run a page's examples. If it lacks something for a block, it runs the others and then skips."""
        lacking = set()
        with contextlib.ExitStack() as servers:
            for block in blocks_of(page):
                if block.file:
                    (self.folder / block.file).write_text(block.text, encoding="utf-8")
                if not block.is_run:
                    continue
                if lack := self._provide(block.directives.get("needs")):
                    lacking.add(lack)
                    continue
                if _SERVES.match(block.text):
                    printed = servers.enter_context(self._serving(block.text))
                else:
                    printed = self.run(block.text, status=int(block.directives.get("exit status", 0)))
                absent = missing_line(block.output, printed)
                assert absent is None, f"{block.text}did not print {absent!r}, but:\n{printed}"
        if lacking:
            pytest.skip(", and ".join(sorted(lacking)))

    def run(self, commands, status=0, typed=""):
        script = f"set -e; . {self._state}\n{commands.replace(_DEFAULT_SERVER, self._server)}"
        script += f"\nexport -p > {self._state}"
        done = subprocess.run(["bash", "-c", script], input=typed, timeout=1200, **self._options())
        assert done.returncode == status, f"{commands}gave {done.returncode}:\n{done.stdout}"
        return done.stdout

    @contextlib.contextmanager
    def _serving(self, command):
        """Run a command that serves until it is stopped. It gets a free port, in place of its usual one."""
        with subprocess.Popen(
            ["bash", "-c", f"exec {command.strip()} --port 0"], **self._options()
        ) as process:
            try:
                printed = ""
                while "http://" not in printed:
                    line = process.stdout.readline()
                    assert line, f"{command}ended:\n{printed}"
                    printed += line
                url = re.search(r"http://\S+", printed)[0]
                if command.startswith("objnav serve"):
                    self._server = url
                    url += "/health"
                requests.get(url, timeout=60).raise_for_status()
                yield printed
            finally:
                process.send_signal(signal.SIGTERM)

    def _options(self):
        path = f"{self._programs}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, **self._variables}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return {"cwd": self.folder, "env": environment, **streams}

    def _provide(self, need):
        """Prepare what a block needs. Returns the reason to skip, if it is not available."""
        return getattr(self, f"_provide_{need}")() if need else None

    def _provide_model(self):
        self._request.getfixturevalue("model").caption = "A door is to one side.\nRIGHT"

    def _provide_video(self):
        return None if importlib.util.find_spec("imageio_ffmpeg") else "needs the video extra"

    def _provide_habitat(self):
        python = habitat_python(OBJECTNAV)
        if not python or os.environ.get("OBJNAV_TEST_HABITAT") == "0.1.7":
            return "needs habitat-sim 0.2.4: set $OBJNAV_PYTHON"
        self._export("OBJNAV_PYTHON", python)
        if not (self.folder / "objnav").exists():  # as in the repository
            (self.folder / "objnav").symlink_to(Path(objnav.__file__).parent)
        return None

    def _provide_furniture(self):
        package = os.environ.get("OBJNAV_TEST_FURNITURE")
        if not package:
            return "needs Debian's furniture: set $OBJNAV_TEST_FURNITURE"
        self._export("OBJNAV_ARCHIVES", Path(package).parent)
        cache_folder().mkdir(parents=True, exist_ok=True)
        shutil.copy(package, cache_folder())  # where `objnav houses` keeps its download
        return None

    def _provide_install(self):
        if not os.environ.get("OBJNAV_TEST_INSTALLS"):
            return "installs from an index: set $OBJNAV_TEST_INSTALLS=1"
        if not (self.folder / "pyproject.toml").exists():
            shutil.copytree(
                ROOT, self.folder, ignore=shutil.ignore_patterns(*_NOT_IN_A_CLONE), dirs_exist_ok=True
            )
            shutil.rmtree(self._programs)  # from here on, the page must put objnav on the path itself
        return None

    def _export(self, name, value):
        with self._state.open("a") as state:
            state.write(f"export {name}={shlex.quote(str(value))}\n")
