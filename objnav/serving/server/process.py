"""The server's life cycle: listen, start the simulator, serve, and close the simulator on its own thread."""

from __future__ import annotations

import concurrent.futures
import contextlib
import logging
import os
import threading
import time
from typing import Callable

from starlette.types import ASGIApp

from objnav.benchmarks.tasks import definition_of
from objnav.serving.http.listening import http_server, listen, url_of
from objnav.serving.http.private import PrivateApp
from objnav.serving.plan import TOKEN_VARIABLE, ServerPlan
from objnav.serving.server.agentcanvas.nodeset import Nodeset
from objnav.serving.server.app import Api, create_app, health
from objnav.serving.server.shared_memory import SharedMemoryListener
from objnav.serving.server.simulator import Simulator
from objnav.serving.server.simulator_thread import SimulatorThread
from objnav.serving.server.standby import standing_by
from objnav.serving.wire.private_url import new_token

log = logging.getLogger(__name__)

_CLOSE_SECONDS = 5


def serve(
    server_plan: ServerPlan, on_ready: Callable[[str, list[str]], None], *, supervised: bool = False
) -> None:
    """Return when asked to stop. Raises what the simulator raised if it could not start.

    A `supervised` server belongs to its parent process. It stops when stdin closes, and it always requires a
    token: the one in $OBJNAV_TOKEN, or else a random one that is part of the URL given to `on_ready`.
    """
    options = server_plan.options
    nodeset = Nodeset(definition_of(server_plan.task_name))
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    url_token = new_token() if supervised and not token else None
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(listen(options.host, options.port))
        back_door = stack.enter_context(listen("127.0.0.1", 0))
        tell_standby_ready = stack.enter_context(standing_by(listener, back_door, health(nodeset)))
        url = url_of(listener)
        thread = SimulatorThread(lambda: Simulator(options, server_plan.backend))
        api = Api(nodeset, thread)
        shared_memory = SharedMemoryListener(thread, listener.getsockname()[1], api.answer_at_once)
        stack.callback(shared_memory.close)
        api.offer = shared_memory.offer
        app: ASGIApp = create_app(api, token, (*options.allowed_hosts, options.host))
        if url_token:
            app = PrivateApp(app, url_token)
        server = http_server(app)

        def started(future: concurrent.futures.Future[Simulator]) -> None:
            if future.exception():
                server.should_exit = True
                return
            tell_standby_ready()
            split = future.result().split
            if token:
                log.info("A token is required: the one in $%s.", TOKEN_VARIABLE)
            elif url_token:
                log.info("A token is required: the one in the URL that the parent process was given.")
            else:
                log.info("No token is required, since $%s is unset or empty.", TOKEN_VARIABLE)
            served = f"{split.source} ({len(split)} episodes)"
            log.info("Serving %s on the %s backend at %s", served, server_plan.backend, url)
            on_ready(f"{url}/{url_token}" if url_token else url, split.warnings)

        def follow_parent() -> None:
            while os.read(0, 1024):
                pass
            server.should_exit = True
            time.sleep(2 * _CLOSE_SECONDS)
            os._exit(1)

        thread.started.add_done_callback(started)
        if supervised:
            threading.Thread(target=follow_parent, daemon=True).start()
        server.run(sockets=[listener, back_door])
    try:
        thread.close(_CLOSE_SECONDS)
    except concurrent.futures.TimeoutError:
        log.warning("The simulator is still busy, so the server exits without closing it.")
        os._exit(0)
    thread.started.result()
