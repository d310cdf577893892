"""Secrets, which come from the environment or from files that it names, and never from arguments."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

from objnav.core.errors import InputError

log = logging.getLogger(__name__)

_ID, _SECRET = "MATTERPORT_TOKEN_ID", "MATTERPORT_TOKEN_SECRET"
_MAX_BYTES = 16 << 10
HOW_TO_SET_TOKEN = f"set {_ID} and {_SECRET} (or their _FILE forms) to a Matterport API token"


@dataclass(frozen=True)
class Token:
    id: str = field(repr=False)
    secret: str = field(repr=False)


def read_token() -> Token | None:
    token_id, secret = read_secret(_ID), read_secret(_SECRET)
    if token_id and secret:
        return Token(token_id, secret)
    if token_id or secret:
        raise InputError(
            f"{_SECRET if token_id else _ID} is empty. A token has an id and a secret: set both."
        )
    return None


def read_secret(variable: str) -> str | None:
    """The value of VARIABLE, or else the text of the file VARIABLE_FILE. Blank counts as unset."""
    if value := os.environ.get(variable, "").strip():
        return value
    file = os.environ.get(f"{variable}_FILE")
    if not file:
        return None
    # Messages leave the path out, in case the secret itself was put there by mistake.
    try:
        with Path(file).expanduser().open("rb") as stored:
            data = stored.read(_MAX_BYTES + 1)
        text = data.decode("utf-8-sig").strip()
    except FileNotFoundError:
        log.warning("%s_FILE names a file that does not exist, so it counts as unset.", variable)
        return None
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {variable}_FILE: {getattr(error, 'strerror', 'it is not UTF-8')}. "
            f"It must be a UTF-8 text file that user id {os.getuid()} may read."
        ) from None
    if len(data) > _MAX_BYTES or "\n" in text:
        raise InputError(f"{variable}_FILE must hold the value alone, on one line of under 16 KiB.")
    return text or None
