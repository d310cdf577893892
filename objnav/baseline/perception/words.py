"""Finds the object that a description is about."""

from __future__ import annotations

import re

from objnav import Goal

_ARTICLE = re.compile(r"^(find )?(the|an?) ", re.IGNORECASE)
_END_OF_SUBJECT = re.compile(
    r"[,.;:]| (above|against|and|at|behind|below|beside|between|by|close|in|is|located|near|next|on|that|to"
    r"|under|which|with)\b",
    re.IGNORECASE,
)


def subject_of(goal: Goal) -> str:
    """Return a category as it is, or a description's first noun with its adjectives."""
    text = str(goal)
    if goal.kind != "description":
        return text
    return _END_OF_SUBJECT.split(_ARTICLE.sub("", text.strip()))[0] or text
