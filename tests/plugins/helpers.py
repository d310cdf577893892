"""Installing plug-ins for a test, and episodes for the task in tour.py."""

import math
import os
import shutil
from pathlib import Path

from objnav.benchmarks.episodes import SAMPLE_ROOT
from tests.support import SAMPLE_VLN_INDEX, read_gz, write_gz

HERE = Path(__file__).parent
PHOTO_SHAPE = (30, 40, 3)


def install(site, package, version, tasks=None, agents=None):
    """Declare entry points in the folder `site`, as pip would."""
    for old in site.glob(f"{package}-*.dist-info"):
        shutil.rmtree(old)
    info = site / f"{package}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
    lines = []
    for group, entries in (("objnav.tasks", tasks), ("objnav.agents", agents)):
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in (entries or {}).items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def install_tour(site, version="1.0"):
    install(site, "tour", version, tasks={"tour": "tour:Tour"})
    shutil.copy(HERE / "tour.py", site)
    return site


def with_path(*sites):
    """The environment of a command that finds these packages."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*map(str, sites), os.environ.get("PYTHONPATH")]))}


def write_tours(file):
    """Two episodes in the flat, which visit the starts and goals of the sample's routes."""
    routes = [e for e in read_gz(SAMPLE_ROOT / SAMPLE_VLN_INDEX)["episodes"] if "flat" in e["scene_id"]]
    places = [route["goals"][0]["position"] for route in routes]
    episodes = []
    for number, route in enumerate(routes[:2]):
        first, second, third = places[number], routes[2]["start_position"], places[number + 2]
        photo = {
            "position": [third[0], third[1] + 1.2, third[2]],
            "rotation": [0, math.sin(0.4 + number), 0, math.cos(0.4 + number)],
            "hfov": 70.5,
            "image_dimensions": PHOTO_SHAPE[:2],
        }
        sights = [
            {"kind": "category", "text": "chair", "position": first},
            {"kind": "description", "text": "the <b>quiet</b> corner", "position": second},
            {"kind": "image", "position": third, "photo": photo},
        ]
        start = {name: route[name] for name in ("scene_id", "start_position", "start_rotation")}
        episodes.append({**start, "sights": sights})
    return write_gz(file, {"episodes": episodes})
