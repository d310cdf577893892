import subprocess
import sys

ENTRY = """
from objnav.sim.compiling import compile_cached
from helper import value

@compile_cached
def entry():
    return value()

print(entry(), sum(entry.stats.cache_hits.values()))
"""


def test_compiled_code_is_kept_until_a_function_that_it_calls_changes(tmp_path):
    (tmp_path / "entry.py").write_text(ENTRY)

    def run_with(value):
        (tmp_path / "helper.py").write_text(f"import numba\nvalue = numba.njit(lambda: {value})\n")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "entry.py"], text=True).split()

    assert [run_with(1), run_with(1), run_with(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
