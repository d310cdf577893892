"""A tree of boxes around a scene's triangles, with which the renderer skips what is hidden or out of view."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_LEAF_SIZE = 32  # triangles, at most
_BITS = 10  # for each axis of the grid that orders the triangles

MAX_DEPTH = 3 * _BITS + 32  # splits of the grid, and then halvings of the triangles in one cell
CHILD, AXIS, FIRST, END = range(4)  # the columns of `Tree.nodes`


class Tree(NamedTuple):
    """Node 0 is the root. A node holds the triangles from FIRST up to END.

    Its children are CHILD and CHILD + 1, and the first lies lower along AXIS. In a leaf, CHILD is 0.
    """

    nodes: np.ndarray  # (N, 4) int32
    boxes: np.ndarray  # (N, 2, 3) float32: the lowest and the highest corner


def build_tree(corners: np.ndarray) -> tuple[Tree, np.ndarray]:
    """Return the tree for (N, 3, 3) corners, and the order in which it expects the triangles."""
    a, b, c = corners.transpose(1, 0, 2)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    codes = _z_order_codes(low / 4 + high / 4)  # quarters, so that no difference overflows
    order = np.argsort(codes, kind="stable")
    levels = _split(codes[order])
    return Tree(np.concatenate(levels), _boxes(levels, low.take(order, 0), high.take(order, 0))), order


def _z_order_codes(points: np.ndarray) -> np.ndarray:
    """Interleave the bits of each point's grid cell, so that points in one box have consecutive codes."""
    points = points - points.min(axis=0)
    cells = (points * ((2**_BITS - 1) / max(points.max(), 1))).astype(np.int32)
    spread = sum((np.arange(2**_BITS, dtype=np.int32) >> bit & 1) << 3 * bit for bit in range(_BITS))
    x, y, z = np.take(spread, cells).T
    return x | y << 1 | z << 2


def _split(codes: np.ndarray) -> list[np.ndarray]:
    """Make the nodes, level by level. A node splits at the highest bit in which its sorted codes differ."""
    levels: list[np.ndarray] = []
    first, end, node_count = np.array([0]), np.array([len(codes)]), 1
    while len(first):
        lowest, highest = codes[first], codes[end - 1]
        bit = np.frexp((lowest ^ highest) | 1)[1] - 1
        boundary = np.searchsorted(codes, highest >> bit << bit)
        middle = np.where(lowest == highest, (first + end) // 2, boundary)
        splits = end - first > _LEAF_SIZE
        child = np.where(splits, node_count + 2 * (splits.cumsum() - 1), 0)
        levels.append(np.column_stack([child, bit % 3, first, end]).astype(np.int32))
        first, end = (np.column_stack(pair)[splits].ravel() for pair in ((first, middle), (middle, end)))
        node_count += len(first)
    return levels


def _boxes(levels: list[np.ndarray], low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Find each node's box from the triangles' boxes, starting with the leaves."""
    nodes = np.concatenate(levels)
    boxes = np.empty((len(nodes), 2, 3), np.float32)
    leaves = np.flatnonzero(nodes[:, CHILD] == 0)
    leaves = leaves[np.argsort(nodes[leaves, FIRST])]
    boxes[leaves, 0] = np.minimum.reduceat(low, nodes[leaves, FIRST])
    boxes[leaves, 1] = np.maximum.reduceat(high, nodes[leaves, FIRST])
    start = len(nodes)
    for level in reversed(levels):
        start -= len(level)
        parents = start + np.flatnonzero(level[:, CHILD])
        children = nodes[parents, CHILD]
        boxes[parents, 0] = np.minimum(boxes[children, 0], boxes[children + 1, 0])
        boxes[parents, 1] = np.maximum(boxes[children, 1], boxes[children + 1, 1])
    return boxes
