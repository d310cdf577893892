"""Compares the names of categories, which differ between episode files and a scene's semantics."""

from __future__ import annotations

from typing import Iterable

_STRUCTURE = ("unknown", "wall", "floor", "ceiling", "ceiling light", "stairs", "door frame", "window frame")
# The other names that scenes use for HM3D's goals.
_SYNONYMS = {
    "chair": ("armchair",),
    "sofa": ("couch",),
    "tv monitor": ("tv", "television", "monitor"),
}


def plain_name(name: str) -> str:
    return " ".join(name.replace("_", " ").lower().split())


def is_structure(category: str) -> bool:
    """Whether a category is a part of the building, which is near wherever an agent stops."""
    return is_of_kind(category, _STRUCTURE)


def is_of_kind(category: str, kinds: Iterable[str]) -> bool:
    """Whether a category's name ends with one of the kinds. A "wall tv" is a tv, but a "tv stand" is not."""
    names = [plain_name(kind) for kind in kinds if kind]
    names += [synonym for name in names for synonym in _SYNONYMS.get(name, ())]
    return any(f" {plain_name(category)}".endswith(f" {name}") for name in names)
