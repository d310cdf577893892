"""The lease: while one client holds it, others can watch but change nothing."""

from __future__ import annotations

import hmac
import time
from typing import Any

from objnav.errors import ConflictError


class Lease:
    """The client chooses the key, so one that was killed can take its own lease back at once."""

    def __init__(self) -> None:
        self._key = self._holder = ""
        self._expiry = 0.0

    @property
    def is_held(self) -> bool:
        return time.monotonic() < self._expiry

    def describe(self) -> dict[str, Any]:
        if not self.is_held:
            return {"held": False, "holder": None, "seconds_left": 0.0}
        return {"held": True, "holder": self._holder, "seconds_left": self._expiry - time.monotonic()}

    def excludes(self, key: str | None) -> bool:
        return self.is_held and not hmac.compare_digest((key or "").encode(), self._key.encode())

    def require(self, key: str | None) -> None:
        if self.excludes(key):
            raise ConflictError(
                f"This server is leased to {self._holder}. Wait for it to finish, or use another server. "
                f"If it has died, its lease ends in {self._expiry - time.monotonic():.0f} s."
            )

    def take(self, key: str, holder: str, seconds: float) -> None:
        self.require(key)
        self._key, self._holder, self._expiry = key, holder, time.monotonic() + seconds

    def release(self, key: str | None) -> None:
        self.require(key)
        self._expiry = 0.0
