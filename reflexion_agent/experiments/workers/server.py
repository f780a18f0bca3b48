"""A worker process, run with `python -m` and the address to listen on. Each connection is one run, in a thread."""

import logging
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Listener
from typing import Any

from reflexion_agent.core.errors import RunStopped
from reflexion_agent.experiments.workers.jobs import Report, TrackerCall
from reflexion_agent.experiments.workers.run import run_job


def main(address: str) -> None:
    # The line says that this process has its watchdog. Without one, nothing would end it if its parent were killed.
    if not sys.stdin.readline():
        return
    sys.stdout = sys.stderr  # The command's standard output is for its result, which may be JSON.
    _warn_of_each_thing_once()
    with Listener(address, backlog=1024) as listener:
        while True:
            threading.Thread(target=_serve, args=[listener.accept()], daemon=True).start()


def _serve(connection: Connection) -> None:
    with connection, suppress(EOFError, OSError):
        job = connection.recv_bytes()
        is_ping = not job
        connection.send(Report("finished") if is_ping else run_job(job, partial(_ask, connection, threading.Lock())))


def _ask(connection: Connection, turn: "threading.Lock", request: TrackerCall) -> Any:
    try:
        with turn:
            connection.send(request)
            return connection.recv()
    except (EOFError, OSError):
        raise RunStopped("interrupted", "The coordinator has given this run up.") from None


def _warn_of_each_thing_once() -> None:
    """Every run would otherwise warn of the same thing."""
    seen: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        known = record.getMessage() in seen
        seen.add(record.getMessage())
        return not known

    handler = logging.StreamHandler()
    handler.addFilter(is_news)
    logging.getLogger("reflexion_agent").addHandler(handler)


if __name__ == "__main__":
    main(sys.argv[1])
