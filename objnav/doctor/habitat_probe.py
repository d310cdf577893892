"""Runs in habitat's interpreter, and prints one line of JSON: its packages, and why it cannot render.

Arguments: the task and the GPU, as JSON.
"""

from __future__ import annotations

import contextlib
import json
import sys
from importlib import metadata

from objnav.benchmarks.tasks import Task
from objnav.core.errors import ObjnavError
from objnav.doctor.versions import PACKAGES


def main() -> None:
    installed, fault = {}, None
    for name in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            installed[name] = metadata.version(name)
    try:
        from objnav.sim.backends.factory import BackendFactory

        BackendFactory("habitat", json.loads(sys.argv[2])).check(Task.from_json(json.loads(sys.argv[1])))
    except ObjnavError as error:
        fault = str(error)
    except ImportError as error:
        fault = f"{sys.executable} is not habitat's interpreter, or lacks a package: {error}."
    print(json.dumps({"installed": installed, "fault": fault}))


if __name__ == "__main__":
    main()
