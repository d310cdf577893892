"""`main FD` is an agent's process. It answers the calls that `AgentProcess` sends over that descriptor."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from multiprocessing.connection import Connection

from objnav.core.errors import ObjnavError
from objnav.running.agent_process.host import AgentHost, OutOfTime
from objnav.running.agent_process.messages import AidUsed


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    sending = threading.Lock()  # a batch's episodes use their aids on threads of their own

    def send(message: object) -> None:
        with sending:
            connection.send(message)

    host = AgentHost(lambda key, aid: send(AidUsed(key, aid)))
    with contextlib.closing(host), contextlib.suppress(EOFError, ConnectionError, OutOfTime):
        while True:
            method = connection.recv()
            try:
                answer = method(host)
            except ObjnavError as error:
                answer = error
            send(answer)


if __name__ == "__main__":
    main()
