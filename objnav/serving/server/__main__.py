"""The entry point that `ServerPlan.command` names, in whichever interpreter has the simulator.

With `--supervised` it writes one line of JSON to stdout, saying where it listens or why it cannot, and
it ends when stdin closes, so that it never outlives its parent. That line is the only place where the
server's random token is written.
"""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import sys

from objnav.benchmarks.tasks import definition_of
from objnav.core.entry_points import hand_over
from objnav.core.errors import InputError, ObjnavError
from objnav.core.text import log_to_terminal, printable
from objnav.serving.plan import ServerPlan

_PACKAGES = "fastdtw httptools msgpack numpy pillow starlette uvicorn"


def main() -> int:
    supervised = "--supervised" in sys.argv
    # Simulators print to stdout, so the report gets that descriptor to itself.
    report = os.dup(1)
    os.dup2(2, 1)
    faulthandler.enable(all_threads=False)  # a crash in native code would otherwise leave no word
    log_to_terminal()

    def tell(**message: object) -> None:
        if supervised:
            os.write(report, json.dumps(message).encode() + b"\n")

    server_plan = ServerPlan.from_argument(sys.argv[1])
    if server_plan.plugin:
        hand_over(server_plan.plugin)
    try:
        try:
            from objnav.serving.server.process import serve

            for package in definition_of(server_plan.task_name).packages:
                importlib.import_module(package)  # or it would be missed only when the first episode ends
        except ImportError as error:
            raise InputError(
                f"{sys.executable} cannot host a server: {error}. "
                f"Run: {sys.executable} -m pip install {_PACKAGES}"
            ) from error
        serve(server_plan, lambda url, warnings: tell(url=url, warnings=warnings), supervised=supervised)
    except ObjnavError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        tell(error=type(error).__name__, detail=str(error))
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())
