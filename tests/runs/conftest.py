from tests.running.evaluation.conftest import _steady_timing, play, random_run, run_copy  # noqa: F401
