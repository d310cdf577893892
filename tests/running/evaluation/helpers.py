import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

from objnav.runs.reader import load_run

AGENTS = Path(__file__).with_name("agents.py")
SCRIPTED = f"{AGENTS}:Scripted"
NOTING = AGENTS.with_name("noting.py")
SAMPLE = ("--dataset", "sample", "--backend", "embedded")


def scripted(folder, plan):
    """The settings of `Scripted`, whose notes go to `folder`."""
    return {"plan": plan, "notes": str(folder)}


def as_flags(settings):
    return [f"--agent-arg={name}={json.dumps(value)}" for name, value in settings.items()]


def records(folder):
    return [vars(record) for record in load_run(folder).episodes()]


def results(folder):
    """The records without what may differ between two runs of one experiment."""
    return [{**record, "seconds": None, "attempts": None} for record in records(folder)]


def statuses(folder):
    return [record["status"] for record in records(folder)]


def read_json(file):
    return json.loads(file.read_bytes())


@contextlib.contextmanager
def editing(file):
    """Yields a run's file as a document, or as a list for episodes.jsonl, and saves it."""
    is_lines = file.suffix == ".jsonl"
    document = [json.loads(line) for line in file.read_text().splitlines()] if is_lines else read_json(file)
    yield document
    file.write_text("".join(json.dumps(item) + "\n" for item in (document if is_lines else [document])))


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


@contextlib.contextmanager
def running(*arguments):
    """The command line in the background. It is killed on the way out, if it is still there."""
    command = [sys.executable, "-m", "objnav", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def wait_for_records(evaluator, folder, count):
    def has_enough():
        assert evaluator.poll() is None, evaluator.stderr.read()
        lines = folder / "episodes.jsonl"
        return lines.exists() and lines.read_bytes().count(b"\n") >= count

    wait_for(has_enough)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def children(process, module):
    """The live children of `process` that run one of objnav's modules."""
    found = []
    for child in process.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if module in child.cmdline():
                found.append(child)
    return found


def assert_all_end(processes):
    wait_for(lambda: not any(map(is_alive, processes)), 60)
