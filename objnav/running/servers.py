"""A worker's leased server, started locally or reached by URL, and recovered if it fails."""

from __future__ import annotations

import contextlib
import hashlib
import logging
import socket
import threading
import time
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, TypeVar
from urllib.parse import urlsplit

from objnav.benchmarks.episodes import EpisodeKey, Listing
from objnav.benchmarks.tasks import Task
from objnav.core.errors import InputError, ObjnavError, ServerError
from objnav.running.agent_process.messages import Address
from objnav.runs import SceneHashes, differences, format_list
from objnav.serving.client import Client
from objnav.serving.client.client import task_in
from objnav.serving.client.local import ServerProcess, ending_of
from objnav.serving.plan import ServerOptions
from objnav.serving.wire.messages import Provenance

log = logging.getLogger(__name__)

_PARTING_SECONDS = 1
_KNOCK_SECONDS = 0.2

T = TypeVar("T")


class AbortableClient(Client):
    """A client that can be cancelled, and that gives up on a silent host such as a killed container."""

    _silence_seconds = 4

    def abort(self) -> None:
        self._transport.abort()


class LeasedServer:
    provenance: Provenance  # as of the last `connect`

    def __init__(
        self,
        options: ServerOptions,
        url: str | None,
        folder: Path,
        timeout: float,
        retries: int,
        token: str | None = None,
    ) -> None:
        self.token, self.is_remote = token, url is not None
        self._fetched_navmeshes: set[str] = set()
        self._options, self._url, self._folder = options, url, folder
        self._timeout, self._retries = timeout, retries
        self._local: ServerProcess | None = None
        self._client: Client | None = None
        self._newest: AbortableClient | None = None  # which may be still connecting
        self._held = contextlib.ExitStack()
        self._was_tried = self._has_served = self._has_failed = False
        self._interrupted = threading.Event()

    @property
    def address(self) -> Address:
        return self._address(self.connect().url)

    def connect(self) -> Client:
        """Connect to the server. Raises `ServerError` if it cannot be reached or restarted."""
        if self._has_failed:
            self.close()
        return self._client or self.ask(lambda client: client)

    def answers(self) -> bool:
        try:
            self.connect().request("GET", "/health")
        except ServerError:
            self.note_failure()
        return not self._has_failed

    def ask(self, question: Callable[[Client], T]) -> T:
        for _ in range(self._retries):
            try:
                return question(self._client or self._open())
            except ServerError as error:
                if self._url and not self._client:  # it has been waited for already
                    raise
                self._drop()
                if not self._interrupted.is_set():
                    log.warning("%s\nTrying again.", error)
        return question(self._client or self._open())

    def episodes(self, with_starts: bool) -> list[Listing]:
        return self.ask(lambda client: client.episodes(with_starts=with_starts))

    def scene_hashes(self, key: EpisodeKey) -> SceneHashes:
        def read_hashes(client: Client) -> SceneHashes:
            client.select(key)
            record = client.record()
            return SceneHashes(scene_sha256=record["scene_sha256"], navmesh_sha256=record["navmesh_sha256"])

        return self.ask(read_hashes)

    def new_navmesh(self, sha256: str | None) -> bytes | None:
        """Fetch the loaded episode's navmesh, once.

        Call this after reading the record, so that it is not an aid.
        """
        if self._client is None or sha256 is None or sha256 in self._fetched_navmeshes:
            return None
        try:
            navmesh = bytes(self._client.request("GET", "/episode/navmesh")["navmesh"])
        except ServerError:
            return None  # the next episode asks again
        except ObjnavError as error:
            log.warning(
                "The server sent no navmesh (%s). To verify the run on this machine, copy the server's "
                "cache here.",
                error,
            )
            navmesh = None
        self._fetched_navmeshes.add(sha256)
        return navmesh

    def note_failure(self) -> None:
        """Discard the current connection.

        `connect` then restarts the server, or waits for its owner to do so.
        """
        self._has_failed = True

    def explain(self, error: object) -> str:
        """Return `error`, or a more exact error if a server that objnav started has died."""
        ending = ending_of(self._local.process) if self._local else None
        return f"The server {ending}." if ending else str(error)

    def restore(self, overrides: Mapping[str, Any]) -> None:
        """Restore the earlier settings of someone else's server, even after `interrupt`."""
        if self._url and self._client:
            timeout = _PARTING_SECONDS if self._interrupted.is_set() else self._timeout
            url, key, _ = self._address(self._client.url)
            client = AbortableClient(url, timeout=timeout, lease_key=key)
            with client, contextlib.suppress(ObjnavError):
                client.configure(overrides=overrides)

    def interrupt(self) -> None:
        """Make the call in progress fail soon. Any thread may call this."""
        self._interrupted.set()
        if local := self._local:
            local.process.kill()
        if client := self._newest:
            client.abort()

    def close(self) -> None:
        if self._local and self._has_failed:
            self._local.process.kill()
        self._held.close()
        self._local = self._client = None
        self._has_failed = False

    def _drop(self) -> None:
        self.note_failure()
        self.close()

    def _open(self) -> Client:
        self.close()
        if self._url is None:
            self._local = self._held.enter_context(ServerProcess(self._options, warns=False))
        self._check_not_interrupted()
        url = self._local.url if self._local else str(self._url)
        client = self._newest = AbortableClient(url, token=self.token, timeout=self._timeout)
        self._held.enter_context(client)
        self._check_not_interrupted()
        if self._url:
            self._await_ready(client)
        holder = f"objnav eval of {self._folder.name} on {socket.gethostname()}"
        self._held.enter_context(client.lease(holder, key=self._address(client.url).lease_key))
        options = self._options
        # A graph may have changed the task's settings since they were agreed.
        overrides = (
            Task.from_json(self.provenance["task"]).overrides
            if self._has_served
            else options.overrides or None
        )
        if self._url and (options.dataset or options.split or overrides is not None):
            client.configure(options.dataset, options.split, overrides)
        provenance = client.provenance()
        if options.backend not in ("auto", provenance["backend"]):
            raise InputError(
                f"{client.display_url} runs the {provenance['backend']} backend. Leave --backend out."
            )
        if self._has_served:
            require_agreement(
                self.provenance, provenance, f"The server at {client.display_url} came back changed"
            )
        task_in(provenance)  # which says if a plug-in is missing
        self.provenance, self._client, self._has_served = provenance, client, True
        return client

    def _await_ready(self, client: Client) -> None:
        if not self._was_tried:
            self._was_tried = True
            client.health()  # a wrong URL or release is told at once
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return client.wait_until_ready(0)
            except ServerError:
                if time.monotonic() >= deadline:
                    raise
            self._interrupted.wait(_KNOCK_SECONDS)
            self._check_not_interrupted()

    def _check_not_interrupted(self) -> None:
        if self._interrupted.is_set():
            raise CancelledError

    def _address(self, url: str) -> Address:
        """Build the address, with a lease key that a resumed run also gets, so that it need not wait."""
        key = hashlib.sha256(ascii((socket.gethostname(), str(self._folder), url)).encode()).hexdigest()
        return Address(url, key, self._timeout)


def require_agreement(first: Provenance, other: Provenance, complaint: str) -> None:
    if found := differences(_deciding(first), _deciding(other)):
        raise InputError(
            f"{complaint}:\n{format_list(found)}\nStart every server with the same data and settings."
        )


def _deciding(provenance: Provenance) -> dict[str, Any]:
    return {name: dict(provenance)[name] for name in ("backend", "task", "plugins", "split", "episode_files")}


def replicas(urls: Iterable[str]) -> list[str]:
    """Return one URL for each address of a host name, which is how Compose exposes a scaled service."""
    found: list[str] = []
    for url in urls:
        parts = urlsplit(Client(url).url)
        try:
            addresses = sorted(set(socket.gethostbyname_ex(parts.hostname or "")[2]))
        except (OSError, UnicodeError):
            addresses = []  # connecting will say what is wrong
        if parts.scheme != "http" or len(addresses) < 2:  # a certificate is for the name
            found.append(parts.geturl())
        else:
            found += (parts._replace(netloc=f"{host}:{parts.port or 80}").geturl() for host in addresses)
    return list(dict.fromkeys(found))
