"""Running the application on a socket, in this process or in several."""

import contextlib
import faulthandler
import gc
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from waylore.errors import InputError
from waylore.fleet.fleet import Fleet
from waylore.service.access import Access
from waylore.service.app import create_app
from waylore.service.metrics import SHARED_FOLDER_VARIABLE
from waylore.service.protocol import ON_SHUTDOWN, TimedProtocol
from waylore.telemetry.mapping import LogMapping

_SHUTDOWN_S = 10
_CLOSING_S = 5
# Compiling on a first start may keep a worker from answering its supervisor.
_WORKER_SILENCE_S = 300
SETTINGS: dict[str, Any] = {
    "access_log": False,
    "log_level": "warning",
    "http": TimedProtocol,
    "ws": "none",
    "server_header": False,
    "proxy_headers": False,
    "timeout_graceful_shutdown": _SHUTDOWN_S,
    "timeout_worker_healthcheck": _WORKER_SILENCE_S,
}


@dataclass(frozen=True)
class Service:
    """All that a worker needs. It reaches workers through a pipe, not their arguments or environment."""

    db: str = field(repr=False)
    access: Access = field(default_factory=Access)
    mapping: LogMapping | None = None
    access_log: bool = False
    seed: int | None = None

    def open(self) -> FastAPI:
        _start_logging()
        fleet = Fleet(self.db, seed=self.seed)

        @contextlib.asynccontextmanager
        async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
            yield {ON_SHUTDOWN: app.state.lanes.stop}
            # Closing only saves a cache, which is not worth waiting for a database that hangs.
            closing = threading.Thread(target=_close, args=(app, fleet), daemon=True)
            closing.start()
            closing.join(_CLOSING_S)

        app = create_app(
            fleet, self.access, mapping=self.mapping, access_log=self.access_log, lifespan=lifespan
        )
        # A full collection over the modules and the compiler's objects would stall every route.
        gc.collect()
        gc.freeze()
        return app

    def open_in_worker(self) -> FastAPI:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        return self.open()


def _close(app: FastAPI, fleet: Fleet) -> None:
    app.state.lanes.close()
    fleet.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error}. Try another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(service: Service, listener: socket.socket, workers: int, on_ready: Callable[[str], None]) -> None:
    """Answer until SIGINT or SIGTERM. `on_ready` gets the page's URL once the store has opened."""
    if workers == 1:
        server = uvicorn.Server(uvicorn.Config(service.open(), workers=1, **SETTINGS))
        on_ready(_url(listener))
        server.run([listener])
        return
    with Fleet(service.db) as fleet:
        fleet.follow()  # Compiles once for all workers, and refuses a bad store with one message.
    config = uvicorn.Config(service.open_in_worker, factory=True, workers=workers, **SETTINGS)
    supervisor = Multiprocess(config, [listener])
    with tempfile.TemporaryDirectory(prefix="waylore-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        on_ready(_url(listener))
        supervisor.run()


@contextlib.contextmanager
def stopping_quietly() -> Iterator[None]:
    """Turn SIGTERM, like Ctrl-C, into a normal end, so that temporary files are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        yield


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _start_logging() -> None:
    """Only our own logger: at this level, SQLAlchemy's would print what is stored."""
    faulthandler.enable()  # A crash in compiled code would otherwise end the process without a word.
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("waylore")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)


def _stop_with_parent() -> None:
    """A worker that outlived a killed supervisor would hold on to the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
