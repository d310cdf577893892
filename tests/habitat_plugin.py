"""A pytest plugin that finds the tests that need habitat, and makes sure that the images run them all.

It gives a test the `habitat` marker if one of its parameters is "habitat", as with the `backend` fixture, or
if its code, its fixtures or their helpers ask for habitat. A test that skips for lack of habitat without
having the marker fails, because scripts/images/test-habitat would never select it.

$OBJNAV_TEST_HABITAT names the version of habitat that must be present, as it is in an image. A test that
skips for lack of that version then fails, and so does a session in which no test passes.
"""

import functools
import inspect
import os
import platform
import re

import pytest

from tests.support import skip_without_habitat

# A call such as skip_without_habitat(backend) does not match, since a parameter then decides.
_ASKS_FOR_HABITAT = re.compile(
    r"""skip_without_habitat\(\s*(\)|dataset=|(backend=)?"habitat"[,)])
    | shared_server\(.*"habitat"
    | skip\(.*needs\ habitat-(sim|lab)""",
    re.VERBOSE,
)
_LACKS_HABITAT = re.compile(r"(needs|could not import).*habitat[-_](sim|lab)( (?P<version>\d+\.\d+))?")


def required_version():
    return os.environ.get("OBJNAV_TEST_HABITAT")


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if _needs_habitat(item):
            item.add_marker(pytest.mark.habitat)


def _needs_habitat(item):
    if item.get_closest_marker("containers"):  # such a test runs on the host
        return False
    if hasattr(item.module, "habitat_sim"):
        return True
    if hasattr(item, "callspec") and _names_habitat(list(item.callspec.params.values())):
        return True
    fixtures = [each.func for found in item._fixtureinfo.name2fixturedefs.values() for each in found]
    return any(map(_asks_for_habitat, [item.function, *fixtures]))


def _names_habitat(parameter):
    if isinstance(parameter, (list, tuple)):
        return any(map(_names_habitat, parameter))
    return isinstance(parameter, str) and parameter == "habitat"


@functools.lru_cache(maxsize=None)
def _asks_for_habitat(function):
    """Whether this function asks for habitat, or one of the tests' helpers that it calls does."""
    seen, waiting = {skip_without_habitat}, [function]
    while waiting:
        function = inspect.unwrap(waiting.pop())
        is_test_code = inspect.isfunction(function) and function.__module__.startswith(("test", "conftest"))
        if function in seen or not is_test_code:
            continue
        seen.add(function)
        source = inspect.getsource(function)
        if _ASKS_FOR_HABITAT.search(source):
            return True
        called = (function.__globals__.get(name) for name in re.findall(r"(\w+)\(", source))
        waiting.extend(filter(inspect.isfunction, called))
    return False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    lack = _lack_of_habitat(report)
    if lack is None:
        return report
    if not item.get_closest_marker("habitat"):
        report.outcome = "failed"
        report.longrepr = f"{lack.string}. Add @pytest.mark.habitat, so that the images run this test."
    elif required_version() and required_version().startswith(lack["version"] or ""):
        report.outcome = "failed"
        report.longrepr = (
            f"{lack.string}. That is a failure, since habitat {required_version()} must be here."
        )
    return report


def _lack_of_habitat(report):
    """The match of the reason, if this is the report of a skip for lack of habitat."""
    if not report.skipped or hasattr(report, "wasxfail"):
        return None
    _file, _line, reason = report.longrepr
    return _LACKS_HABITAT.search(reason)


@pytest.hookimpl(wrapper=True, tryfirst=True)  # so that it prints after pytest's own summary
def pytest_sessionfinish(session):
    yield
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if not required_version() or session.config.option.collectonly:
        return
    passed, failed, errors, skipped = (
        terminal.stats.get(outcome, []) for outcome in ("passed", "failed", "error", "skipped")
    )
    # A whole module that is skipped, such as one that needs a browser, is not a selected test.
    skipped = [report for report in skipped if report.when != "collect"]
    for_other_version = len(list(filter(_lack_of_habitat, skipped)))
    terminal.write_line(
        f"habitat-sim {required_version()}, pytest on Python {platform.python_version()}: "
        f"{len(passed)} passed, {len(failed) + len(errors)} failed, "
        f"{for_other_version} need another version of habitat, "
        f"{len(skipped) - for_other_version} skipped for other reasons"
    )
    if not passed and session.exitstatus == pytest.ExitCode.OK:
        terminal.write_line("Error: every selected test was skipped.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
