"""Decides which names in a run are safe to publish."""

from __future__ import annotations

import contextlib
import getpass
import json
import re
import socket
from typing import Iterable

from objnav.runs import Redactor, RunHeader

LEFT_OUT = "<left out>"

_HOME_FOLDER = re.compile(r"/(?:home|Users)/([\w.-]+)")
_HOST_IN_URL = re.compile(r"://(?:[^/@\s]*@)?([\w.-]+)")
_PATH_OR_ADDRESS = re.compile(r"(^|\W)[/~]|\\|/\S*/|\w@\w")
_IDENTIFIER = re.compile(r"[\w +-]{1,60}")


class Privacy:
    """Knows the user and the host of this machine, and any others that a run's header reveals."""

    def __init__(self, header: RunHeader) -> None:
        stored = json.dumps([header["launches"], header["agent"], header["data"]["dataset"]])
        hosts = [socket.gethostname(), *_HOST_IN_URL.findall(stored)]
        users = _HOME_FOLDER.findall(stored)
        with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
            users.append(getpass.getuser())
        short_hosts = [host.partition(".")[0] for host in hosts if not host[:1].isdigit()]
        self._private = _any_word([*users, *hosts, *short_hosts])
        self._redactor = Redactor({})

    def allows_title(self, text: str) -> bool:
        """Whether a method's name reveals no path, address, user, host or secret."""
        is_revealing = _PATH_OR_ADDRESS.search(text) or self._private.search(text)
        return not is_revealing and self._redactor.hide(text) == text

    def allows(self, name: str) -> bool:
        """Whether the name of a setting, a counter or a sensor is made of plain, harmless words."""
        return bool(_IDENTIFIER.fullmatch(name)) and self.allows_title(name)

    def names(self, names: Iterable[str]) -> list[str]:
        return [name if self.allows(name) else LEFT_OUT for name in names]


def _any_word(words: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(word) for word in words if word) or "(?!)"
    return re.compile(rf"(?<![a-z\d])({choices})(?![a-z\d])", re.IGNORECASE)
