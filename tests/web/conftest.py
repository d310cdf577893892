import contextlib
import re
import subprocess
import sys

import pytest

from tests.agents.graphs.conftest import model  # noqa: F401


@pytest.fixture
def start_ui():
    """Runs `objnav ui` with these arguments and gives its URL. It must end cleanly when told to."""
    with contextlib.ExitStack() as stack:

        def finish(process):
            process.terminate()
            _, printed = process.communicate(timeout=30)
            assert process.returncode == 0
            assert "Traceback" not in printed

        def start(*arguments, command="ui"):
            words = [sys.executable, "-m", "objnav", command, "--port", "0", *map(str, arguments)]
            process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.callback(finish, process)
            return re.search(r"http://\S+", process.stdout.readline())[0]

        yield start
