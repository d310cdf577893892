"""The lease: while one client holds it, others can watch but change nothing."""

from __future__ import annotations

import contextlib
import hmac
import threading
import time
from typing import Any, Iterator

from objnav.core.errors import ConflictError


class Lease:
    """A lease on the server. The client chooses the key, so after a kill it can reclaim its lease at once."""

    def __init__(self) -> None:
        self._key = self._holder = ""
        self._expiry = 0.0
        self._waiting: list[object] = []  # a mark for each of the holder's requests in progress
        self._lock = threading.Lock()  # HTTP and shared memory are served on different threads

    @property
    def is_held(self) -> bool:
        return bool(self._waiting) or time.monotonic() < self._expiry

    @property
    def _seconds_left(self) -> float:
        return max(0.0, self._expiry - time.monotonic())

    def describe(self) -> dict[str, Any]:
        if not self.is_held:
            return {"held": False, "holder": None, "seconds_left": 0.0}
        return {"held": True, "holder": self._holder, "seconds_left": self._seconds_left}

    def excludes(self, key: str | None) -> bool:
        return self.is_held and not hmac.compare_digest((key or "").encode(), self._key.encode())

    def require(self, key: str | None) -> None:
        if self.excludes(key):
            raise ConflictError(
                f"This server is leased to {self._holder}. Wait for it to finish, or use another server. "
                f"If it has died, its lease ends in {self._seconds_left:.0f} s."
            )

    def take(self, key: str, holder: str, seconds: float) -> None:
        self.require(key)
        self._key, self._holder, self._expiry = key, holder, time.monotonic() + seconds

    def release(self, key: str | None) -> None:
        self.require(key)
        with self._lock:
            self._expiry = 0.0
            self._waiting.clear()

    @contextlib.contextmanager
    def paused_for(self, key: str | None) -> Iterator[None]:
        """Pause the lease's clock while the holder waits.

        The server cannot receive renewals while a scene loads.
        """
        mark, left = object(), self._seconds_left
        if self.is_held and not self.excludes(key):
            self._waiting.append(mark)
        try:
            yield
        finally:
            with self._lock:
                if mark in self._waiting:
                    self._waiting.remove(mark)
                    self._expiry = max(self._expiry, time.monotonic() + left)
