"""`python bootstrap.py MODULE ARGS...` runs a module of this copy of objnav in any interpreter.

Only the objnav package is exposed. Adding its parent folder to the path would also expose packages that were
compiled for another Python.
"""

import importlib.util
import runpy
import sys
from pathlib import Path


def main() -> None:
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    spec = importlib.util.spec_from_file_location("objnav", folder / "__init__.py")
    if spec is None or spec.loader is None:
        sys.exit(f"{folder} is not a package. Install objnav again.")
    sys.modules["objnav"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["objnav"])
    runpy.run_module(sys.argv.pop(1), run_name="__main__")


if __name__ == "__main__":
    main()
