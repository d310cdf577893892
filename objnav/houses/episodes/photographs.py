"""Chooses the cameras of an object's goal photographs."""

from __future__ import annotations

import math
from random import Random

import numpy as np

from objnav.houses.episodes.survey import Instance, Json, Survey, whole_degrees
from objnav.houses.mesh import dot, sin_cos

# These are the sizes and angles of the published photographs.
_SIDE = 512
_NARROWEST, _WIDEST = 60, 120
_LOWEST, _HIGHEST = 0.8, 1.5

_NEAREST, _FARTHEST = 1.6, 3.2  # from the object's centre, as multiples of the object's radius
_LEAST_RADIUS = 0.45
_FRAMING = 1.3  # the frame is this much wider than the object
_LEAST_SEEN = 0.75  # of the object's points, that other objects do not hide
_TARGETS = 64  # points of the object, at which rays are aimed
_TRIES, _MOST_PHOTOGRAPHS = 40, 3


def photographs(survey: Survey, instance: Instance, chance: Random) -> list[Json]:
    """Return a few cameras that have the object in the middle. There are none if it is mostly hidden."""
    vertices, centre = instance.thing.vertices, np.array(instance.entry["position"])
    radius = max(math.sqrt(dot(vertices - centre, vertices - centre).max()), _LEAST_RADIUS)
    places = survey.places_on([instance.floor])
    offsets = (places - centre) * (1, 0, 1)
    ranges = np.sqrt(dot(offsets, offsets)) / radius
    places = places[(ranges > _NEAREST) & (ranges < _FARTHEST)]
    if not len(places):
        return []
    eyes = np.array([places[chance.randrange(len(places))] for _ in range(_TRIES)])
    eyes[:, 1] += [chance.uniform(_LOWEST, _HIGHEST) for _ in eyes]
    targets = vertices[:: len(vertices) // _TARGETS + 1]
    is_clear = survey.house.voxels.share_seen(eyes, targets, instance.number) >= _LEAST_SEEN
    return [_camera(eye.round(4), centre, radius) for eye in eyes[is_clear][:_MOST_PHOTOGRAPHS]]


def _camera(eye: np.ndarray, centre: np.ndarray, radius: float) -> Json:
    x, y, z = (eye - centre).tolist()
    sin_yaw, cos_yaw = sin_cos(whole_degrees(x, z) / 2)
    sin_pitch, cos_pitch = sin_cos(whole_degrees(-y, math.sqrt(x * x + z * z)) / 2)
    rotation = (cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch)
    hfov = 2 * whole_degrees(_FRAMING * radius, math.sqrt(x * x + y * y + z * z))
    return {
        "position": eye.tolist(),
        "rotation": [round(part, 9) for part in rotation],
        "hfov": min(max(hfov, _NARROWEST), _WIDEST),
        "image_dimensions": [_SIDE, _SIDE],
    }
