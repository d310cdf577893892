"""Debian's librecast, called stage by stage as habitat calls it."""

import ctypes
import functools
from ctypes import POINTER, Structure, c_float, c_int, c_ubyte, c_uint, c_ushort, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

_CONTEXT, _SOLID, _COMPACT = "P9rcContext", "R13rcHeightfield", "R20rcCompactHeightfield"


def _structure(*groups):
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Structure", (Structure,), {"_fields_": fields})


_Span = _structure((c_uint, "bits"), (c_void_p, "next"))
_Solid = _structure((c_int, "width length"), (c_float * 8, "grid"), (POINTER(c_void_p), "spans"))
_Compact = _structure(
    (c_int, "width length count headroom climb border"),
    (c_ushort, "deepest regions"),
    (c_float * 8, "grid"),
    (POINTER(c_uint), "cells spans"),
    (POINTER(c_ushort), "depths"),
    (POINTER(c_ubyte), "areas"),
)
_Contour = _structure(
    (POINTER(c_int), "corners"), (c_int, "count"), (c_void_p, "raw"), (c_int, "raw_count region")
)
_Contours = _structure((POINTER(_Contour), "contours"), (c_int, "count"))
_Polygons = _structure(
    (POINTER(c_ushort), "vertices polygons"), (c_void_p, "regions flags areas"), (c_int, "vertex_count count")
)
_Detail = _structure(
    (POINTER(c_uint), "parts"),
    (POINTER(c_float), "points"),
    (POINTER(c_ubyte), "triangles"),
    (c_int, "count point_count triangle_count"),
)


@functools.lru_cache
def _library():
    try:
        return ctypes.CDLL("libRecast.so.1")
    except OSError:
        pytest.skip("needs Debian 12's librecast1")


def _function(name, signature):
    found = getattr(_library(), f"_Z{len(name)}{name}{signature}", None)
    return found or pytest.skip("needs Debian 12's librecast1: later ones are not what habitat has")


def _call(name, signature, *arguments):
    """A context of zeros neither logs nor times."""
    converted = [
        each.ctypes
        if isinstance(each, np.ndarray)
        else c_float(each)
        if isinstance(each, (float, np.float32))
        else each
        for each in arguments
    ]
    _function(name, _CONTEXT + signature)(ctypes.create_string_buffer(64), *converted)


def _new(name, kind):
    allocate = _function(f"rcAlloc{name}", "v")
    allocate.restype = POINTER(kind)
    return allocate()


def _copy(pointer, *shape):
    return np.ctypeslib.as_array(pointer, shape).copy()


def _spans(solid):
    """(column, bottom, top, whether it is walkable) for each."""
    found = []
    for column, address in enumerate(solid.spans[: solid.width * solid.length]):
        while address:
            span = _Span.from_address(address)
            found.append((column, span.bits & 8191, span.bits >> 13 & 8191, span.bits >> 26 > 0))
            address = span.next
    return np.array(found)


def stages(triangles, bounds, grid):
    found, count = SimpleNamespace(), len(triangles)
    solid, compact = _new("Heightfield", _Solid), _new("CompactHeightfield", _Compact)
    indices, areas = np.arange(3 * count, dtype=np.int32), np.zeros(count, np.uint8)
    _call(
        "rcCreateHeightfield",
        f"{_SOLID}iiPKfS4_ff",
        solid,
        grid.width,
        grid.length,
        *bounds,
        grid.cell,
        grid.layer,
    )
    _call("rcMarkWalkableTriangles", "fPKfiPKiiPh", 45.0, triangles, 3 * count, indices, count, areas)
    _call("rcRasterizeTriangles", f"PKfPKhi{_SOLID}i", triangles, areas, count, solid, grid.climb)
    found.spans = _spans(solid[0])

    _call("rcFilterLowHangingWalkableObstacles", f"i{_SOLID}", grid.climb, solid)
    _call("rcFilterLedgeSpans", f"ii{_SOLID}", grid.headroom, grid.climb, solid)
    _call("rcFilterWalkableLowHeightSpans", f"i{_SOLID}", grid.headroom, solid)
    _call("rcBuildCompactHeightfield", f"ii{_SOLID}{_COMPACT}", grid.headroom, grid.climb, solid, compact)
    _call("rcErodeWalkableArea", f"i{_COMPACT}", grid.margin, compact)
    _call("rcBuildDistanceField", _COMPACT, compact)
    _call("rcBuildRegions", f"{_COMPACT}iii", compact, 0, 400, 400)
    spots = _copy(compact[0].spans, compact[0].count, 2)
    found.spots_by_column = _copy(compact[0].cells, grid.width * grid.length) >> 24
    found.heights, found.regions = spots[:, 0] & 0xFFFF, spots[:, 0] >> 16
    found.storeys_linked = spots[:, 1:] >> np.arange(0, 24, 6) & 63
    found.roomy, found.depths = _copy(compact[0].areas, len(spots)) > 0, _copy(compact[0].depths, len(spots))
    found.deepest = compact[0].deepest

    contours, mesh, detail = (
        _new("ContourSet", _Contours),
        _new("PolyMesh", _Polygons),
        _new("PolyMeshDetail", _Detail),
    )
    longest = int(np.float32(12) / grid.cell)
    _call("rcBuildContours", f"{_COMPACT}fiR12rcContourSeti", compact, 1.3, longest, contours, 1)
    rings = [each for each in contours[0].contours[: contours[0].count] if each.count]
    found.rings = [_copy(ring.corners, ring.count, 4)[:, :3].tolist() for ring in rings]

    _call("rcBuildPolyMesh", "R12rcContourSetiR10rcPolyMesh", contours, 6, mesh)
    found.vertices = _copy(mesh[0].vertices, mesh[0].vertex_count, 3)
    polygons, found.neighbours = _copy(mesh[0].polygons, mesh[0].count, 2, 6).view(np.int16).swapaxes(0, 1)
    found.polygons = [tuple(polygon[polygon >= 0]) for polygon in polygons]

    signature = "RK10rcPolyMeshRK20rcCompactHeightfieldffR16rcPolyMeshDetail"
    _call("rcBuildPolyMeshDetail", signature, mesh, compact, 6 * grid.cell, grid.layer, detail)
    found.points = _copy(detail[0].points, detail[0].point_count, 3)
    found.triangles = _copy(detail[0].triangles, detail[0].triangle_count, 4)
    _function("rcFreeHeightField", "P13rcHeightfield")(solid)
    _function("rcFreeCompactHeightfield", "P20rcCompactHeightfield")(compact)
    return found
