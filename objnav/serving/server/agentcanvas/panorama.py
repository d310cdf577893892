"""Views all around the agent, as arrays, as PNGs or as one labelled grid."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Iterable, Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from objnav.benchmarks.tasks import depth_in
from objnav.serving.wire.images import encode_png
from objnav.sim.live_episode import LiveEpisode

_ENCODER_THREADS = 2


def directions(count: int) -> list[dict[str, Any]]:
    return [{"dir_id": i, "heading_deg": round(i * 360 / count, 1)} for i in range(count)]


def array_views(live: LiveEpisode, count: int, units: str) -> Iterator[dict[str, Any]]:
    for i, direction in enumerate(directions(count)):
        frame = live.backend.render(i * math.tau / count) if i else live.frame()
        yield {**direction, "rgb": frame.rgb, "depth": depth_in(units, frame.depth, live.task)}


def as_pngs(views: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    # Pillow releases the GIL, so one view is compressed while the next is rendered.
    with ThreadPoolExecutor(_ENCODER_THREADS) as encoders:
        return list(encoders.map(_encode, views))


def as_grid(views: list[dict[str, Any]]) -> np.ndarray:
    height, width, _ = views[0]["rgb"].shape
    columns = math.ceil(math.sqrt(len(views)))
    grid = Image.new("RGB", (columns * width, math.ceil(len(views) / columns) * height))
    draw, font = ImageDraw.Draw(grid), ImageFont.load_default(max(10, height // 14))
    for view in views:
        row, column = divmod(view["dir_id"], columns)
        left, top = column * width, row * height
        grid.paste(Image.fromarray(view["rgb"]), (left, top))
        label = f"{view['dir_id']}: {view['heading_deg']:g}° left"
        draw.text((left + 6, top + 4), label, "white", font, stroke_width=2, stroke_fill="black")
    return np.asarray(grid)


def _encode(view: dict[str, Any]) -> dict[str, Any]:
    depth = view["depth"]
    nearest, farthest = float(depth.min()), float(depth.max())
    stretched = (depth - nearest) * (255 / max(farthest - nearest, 1e-6))
    return {
        "dir_id": view["dir_id"],
        "heading_deg": view["heading_deg"],
        "rgb_base64": encode_png(view["rgb"]),
        "depth_base64": encode_png(np.rint(stretched).astype(np.uint8)),
        "depth_raw_base64": encode_png(np.minimum(np.rint(depth * 1000), 65535).astype(np.uint16)),
    }
