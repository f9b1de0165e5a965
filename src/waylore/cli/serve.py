"""`waylore serve`."""

import importlib.util
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from waylore.cli import options
from waylore.cli.output import printable
from waylore.errors import InputError, WayloreError

LOOPBACK = "127.0.0.1"
_EXTRA_MODULES = (
    "fastapi",
    "fastapi_offline",
    "orjson",
    "prometheus_client",
    "uvicorn",
    "xstatic",
    "xstatic.pkg.leaflet",
)


def command(
    db: options.Db,
    host: Annotated[str, Option(metavar="H", help="Any address but loopback needs a token.")] = LOOPBACK,
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, Option(metavar="N", min=1, max=256, help="Processes that answer.")] = 1,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the API token. Default: $WAYLORE_API_TOKEN.")
    ] = None,
    read_token_file: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Holds a token that may only plan and read. Default: $WAYLORE_READ_TOKEN."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which clients reach it. Repeat for more.")
    ] = None,
    mapping: options.Mapping = None,
    access_log: Annotated[bool, Option("--access-log", help="Log each request's path and status.")] = False,
    seed: options.Seed = None,
) -> None:
    """Serve routes, learning and a map over HTTP."""
    require_service_extra()
    from waylore.fleet.store.address import parse_address
    from waylore.service.access import READ_TOKEN_VARIABLE, TOKEN_VARIABLE, access_for
    from waylore.service.server import Service, listen, serve, stopping_quietly
    from waylore.telemetry.mapping import load_mapping

    if seed is not None and workers > 1:
        raise InputError("With --seed, all workers would explore alike. Leave it out, or use one worker.")
    token, read_token = _token(token_file, TOKEN_VARIABLE), _token(read_token_file, READ_TOKEN_VARIABLE)
    access = access_for(host, token, allow_host or (), read_token)
    service = Service(db, access, load_mapping(mapping), access_log, seed)
    label = parse_address(db).label
    with stopping_quietly(), listen(host, port) as listener:
        serve(service, listener, workers, lambda url: announce(label, url))


def announce(label: str, url: str) -> None:
    print(printable(f"Serving {label} at {url} (API docs at /docs). Ctrl-C stops it."), flush=True)


def require_service_extra() -> None:
    if not all(map(importlib.util.find_spec, _EXTRA_MODULES)):
        raise WayloreError(
            "The service needs more packages. In waylore's folder, run: pip install '.[service]'"
        )


def _token(path: Path | None, variable: str) -> str | None:
    if path is None:
        return os.environ.get(variable) or None
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InputError(f"Cannot read the token file {path}: {error.strerror}.") from None
