"""Downloading one archive, across dropped connections, busy servers and earlier runs."""

from __future__ import annotations

import hashlib
import itertools
import logging
import re
import sys
from pathlib import Path
from time import sleep
from typing import Iterator

import requests
from requests.auth import HTTPBasicAuth
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from objnav.core.errors import DataError, ServerError
from objnav.core.storage import file_sha256
from objnav.version import __version__
from staging.archives import Archive
from staging.credentials import Token
from staging.disk import chunks_of, write_hashed
from staging.progress import in_units, progress
from staging.refusals import BY_HAND, is_message, refusal

log = logging.getLogger(__name__)

ATTEMPTS = 7  # in a row that gain nothing
MAX_WAIT_SECONDS = 900
_TIMEOUT_SECONDS = (20, 60)  # to connect, and between bytes
_CHUNK_BYTES = 256 << 10
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class _Interrupted(Exception):
    """The download was interrupted, and another attempt may get further."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Download:
    """Downloads to a partial file in `folder`, which is renamed to `file` when it is complete."""

    def __init__(self, archive: Archive, folder: Path) -> None:
        self.archive = archive
        self.file = folder / archive.name
        self._partial = folder / f"{archive.name}.part"
        self._identity = folder / f"{archive.name}.resume"  # the origin, then the server's validator

    @property
    def received(self) -> int:
        return next((file.stat().st_size for file in (self.file, self._partial) if file.exists()), 0)

    def run(self, token: Token | None) -> str:
        """Returns the sha256 of `file`."""
        if self.file.exists():
            return file_sha256(self.file)
        furthest, failures = self.received, 0
        while True:
            try:
                sha256 = self._attempt(token)
                break
            except _Interrupted as interruption:
                failures = 1 if self.received > furthest else failures + 1
                furthest = max(furthest, self.received)
                self._wait_after(interruption, failures)
        self._partial.replace(self.file)
        self._identity.unlink()
        return sha256

    def _wait_after(self, interruption: _Interrupted, failures: int) -> None:
        wait = max(interruption.wait or 0, 2 ** (failures - 1))
        if failures >= ATTEMPTS or wait > MAX_WAIT_SECONDS:
            why = f"after {failures} attempts" if failures >= ATTEMPTS else f"with a {wait:.0f} s wait asked"
            raise ServerError(
                f"Gave up on {self.archive.name} from {self.archive.origin} {why}: {interruption}. "
                f"Run the command again to resume, or {BY_HAND}."
            ) from None
        log.warning("%s: %s. Trying again in %.0f s.", self.archive.name, interruption, wait)
        sleep(wait)

    def _attempt(self, token: Token | None) -> str:
        identity = self._identity.read_text("utf-8", "replace") if self._identity.exists() else ""
        origin, _, validator = identity.partition("\n")
        start = self.received if origin == self.archive.origin else 0
        headers = {"Accept-Encoding": "identity", "User-Agent": f"objnav-stage/{__version__}"}
        if start:
            headers["Range"] = f"bytes={start}-"
            if validator:
                headers["If-Range"] = validator
        # requests drops the credentials when a redirect leaves their host or port.
        auth = None
        if token and self.archive.needs_token:
            auth = HTTPBasicAuth(token.id.encode(), token.secret.encode())
        # Its errors quote the URL, which may be a secret, so they are never shown or chained.
        try:
            with requests.get(
                str(self.archive.url), headers=headers, auth=auth, stream=True, timeout=_TIMEOUT_SECONDS
            ) as response:
                return self._receive(response, start)
        except requests.exceptions.SSLError:
            raise _Interrupted("TLS failed (behind a proxy, set REQUESTS_CA_BUNDLE)") from None
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError):
            raise _Interrupted("the connection failed or was dropped") from None
        except (requests.RequestException, ValueError) as error:
            raise ServerError(
                f"Cannot request {self.archive.name} from {self.archive.origin} ({type(error).__name__}). "
                f"Check the URL, or {BY_HAND}."
            ) from None

    def _receive(self, response: requests.Response, start: int) -> str:
        status = response.status_code
        if status in _PASSING_STATUSES:
            raise _Interrupted(f"HTTP {status}", retry_after(response.headers.get("Retry-After", "")))
        span = response.headers.get("Content-Range", "")
        if status == 416 and start and span == f"bytes */{start}":
            return file_sha256(self._partial)
        resumed = re.fullmatch(rf"bytes {start}-\d+/(\d+|\*)", span) if status == 206 else None
        if status in (206, 416) and not resumed:
            self._partial.unlink(missing_ok=True)
            raise _Interrupted("the server cannot continue the partial download")

        chunks = response.iter_content(_CHUNK_BYTES)
        head = next(chunks, b"")
        start = start if resumed else 0
        if status not in (200, 206) or (not start and is_message(head)):
            raise refusal(self.archive, status, head)
        length = resumed[1] if resumed else response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() and "Content-Encoding" not in response.headers else None
        self._refuse_if_oversized(total or 0)

        digest = hashlib.sha256()
        if start:
            with self._partial.open("rb") as earlier:
                for chunk in chunks_of(earlier):
                    digest.update(chunk)
        with self._partial.open("ab" if start else "wb") as file:
            if not start:
                self._identity.write_text(f"{self.archive.origin}\n{_validator(response)}", "utf-8")
            write_hashed(self._metered(itertools.chain([head], chunks), start, total), file, digest)
        if total is not None and self.received < total:
            raise _Interrupted("the connection was dropped")
        return digest.hexdigest()

    def _metered(self, chunks: Iterator[bytes], size: int, total: int | None) -> Iterator[bytes]:
        label = f"{'Resuming' if size else 'Downloading'} {self.archive.name}"
        with progress(label, total or self.archive.size, size) as advance:
            for chunk in chunks:
                size += len(chunk)
                self._refuse_if_oversized(size)
                advance(len(chunk))
                yield chunk

    def _refuse_if_oversized(self, size: int) -> None:
        if size > 2 * self.archive.size + (1 << 20):
            self._partial.unlink(missing_ok=True)
            raise DataError(
                f"{self.archive.name} from {self.archive.origin} is far larger than the "
                f"{in_units(self.archive.size)} expected. If that is right, give its bytes in --sources."
            )


def retry_after(header: str) -> float | None:
    """Parse a Retry-After header, which is a number or a date, into seconds."""
    policy = Retry()
    policy.retry_after_max = sys.maxsize  # the caller decides what is too long, and says what was asked
    try:
        return policy.parse_retry_after(header)
    except (InvalidHeader, ValueError, OverflowError):
        return None


def _validator(response: requests.Response) -> str:
    """Return the value for If-Range, which stops two versions of a file from being joined.

    A weak tag is not enough.
    """
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")
