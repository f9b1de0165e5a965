"""Who may use the service: the names that it answers to, the pages that may call it, and the tokens."""

import functools
import hmac
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from waylore.errors import InputError
from waylore.service.faults import Refusal

TOKEN_VARIABLE = "WAYLORE_API_TOKEN"
READ_TOKEN_VARIABLE = "WAYLORE_READ_TOKEN"
HEALTH_PATH = "/v1/health"
METRICS_PATH = "/metrics"
PLANNING_PATHS = ("/v1/routes", "/v1/matrix", "/v1/plan", "/v1/reach", "/v1/streets", "/v1/gpx")
"""The starts of the paths that take a POST and change nothing."""
_PERSONAL_PATHS = ("/v1/trips", "/v1/report")
"""They show who drove when, which a link that is passed round must not."""

_TOKEN = re.compile(r"[!-~]{16,512}")
_READ_TOKEN = re.compile(r"[\w-]{16,512}", re.ASCII)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)
_MAKE_TOKEN = (
    f"Put one in {TOKEN_VARIABLE} or a --token-file; "
    "`python -c 'import secrets; print(secrets.token_urlsafe())'` makes one."
)


@functools.lru_cache(64)  # Asked at each request.
def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_name(header: str) -> str | None:
    found = _HOST.fullmatch(header.lower())
    return (found[1] or found[2]) if found else None


def is_loopback(host: str) -> bool:
    """No name but localhost counts, since what another resolves to can change."""
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def holds_data(path: str) -> bool:
    """Unlike the page and the docs. OSRM's paths have their version second."""
    return "/v1/" in path or path.startswith(METRICS_PATH)


def _bearer(authorization: str) -> str:
    scheme, _, given = authorization.partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def _is_token(given: str, token: str | None) -> bool:
    return token is not None and hmac.compare_digest(given.encode(errors="replace"), token.encode())


@dataclass(frozen=True)
class Access:
    """By default, programs on this machine and the service's own page."""

    token: str | None = field(default=None, repr=False)
    host_names: frozenset[str] = frozenset()
    """Besides loopback and, with a token, IP addresses."""
    read_token: str | None = field(default=None, repr=False)
    """It may only plan and read, and so may stand in a URL."""

    @property
    def needs_token(self) -> bool:
        return bool(self.token or self.read_token)

    def prefix_of(self, path: str) -> str:
        """The path's first segment, with its leading slash, if that is the read token. Otherwise empty."""
        segment, slash, _ = path[1:].partition("/")
        return f"/{segment}" if slash and _is_token(segment, self.read_token) else ""

    def knows(self, authorization: str) -> bool:
        """Whether this header holds either token."""
        return any(_is_token(_bearer(authorization), token) for token in (self.token, self.read_token))

    def check(self, method: str, path: str, headers: Mapping[str, str], had_prefix: bool = False) -> bool:
        """Raise `Refusal` unless the request may go on. Returns whether its sender may also change the store.

        Header names are in lower case.
        """
        host = headers.get("host", "")
        if not self._answers_to(_host_name(host)):
            raise Refusal(
                400, "unknown_host", "The Host header names another server. Add the name with --allow-host."
            )
        is_data = holds_data(path)
        # A link from elsewhere may open the page, which holds no data.
        is_link = method == "GET" and not is_data and headers.get("sec-fetch-dest") == "document"
        if not is_link and _is_foreign(host, headers):
            raise Refusal(403, "foreign_origin", "A web page from another origin may not use this service.")
        if self.needs_token and is_data and path != HEALTH_PATH:
            return self._check_token(method, path, headers.get("authorization", ""), had_prefix)
        return not self.needs_token

    def _check_token(self, method: str, path: str, authorization: str, had_prefix: bool) -> bool:
        given = _bearer(authorization)
        if _is_token(given, self.token):
            return True
        if not (had_prefix or _is_token(given, self.read_token)):
            other_way = ", or start the path with the read token" if self.read_token else ""
            detail = f"Send the API token in the header 'Authorization: Bearer TOKEN'{other_way}."
            raise Refusal(401, "token_needed", detail, {"WWW-Authenticate": "Bearer"})
        reads = method in ("GET", "HEAD") and not path.startswith(_PERSONAL_PATHS)
        if not reads and not (method == "POST" and path.startswith(PLANNING_PATHS)):
            detail = "The read token may only plan, and read all but the trips. This needs the API token."
            raise Refusal(403, "read_only", detail)
        return False

    def _answers_to(self, name: str | None) -> bool:
        """A stranger can point a name of their own at this server, and so make a page seem its own."""
        if name is None:
            return False
        return name in self.host_names or is_loopback(name) or bool(self.needs_token and _address(name))


def _is_foreign(host: str, headers: Mapping[str, str]) -> bool:
    # Browsers send Sec-Fetch-Site to loopback and over HTTPS. Unlike Host, it survives a proxy.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != host.lower()


def access_for(
    host: str, token: str | None, allowed_hosts: Iterable[str] = (), read_token: str | None = None
) -> Access:
    """The rules for listening on `host`. Whatever can be reached from elsewhere needs a token."""
    names = set()
    for allowed in allowed_hosts:
        if (name := _host_name(allowed)) is None:
            raise InputError(f"--allow-host is {allowed!r}. Give one bare name, such as routes.example.org.")
        names.add(name)
    if token is None and read_token is None:
        if not is_loopback(host):
            raise InputError(f"Other machines can reach {host!r}, so it needs an API token. {_MAKE_TOKEN}")
        if not all(map(is_loopback, names)):
            raise InputError(f"--allow-host lets other machines in, so it needs an API token. {_MAKE_TOKEN}")
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError(f"The API token must be 16 to 512 ASCII characters, with no spaces. {_MAKE_TOKEN}")
    if read_token is not None and not _READ_TOKEN.fullmatch(read_token):
        raise InputError(
            "The read token stands in URLs, so it must be 16 to 512 ASCII letters, digits, - or _."
        )
    if read_token is not None and read_token == token:
        raise InputError("The read token is the same as the API token. Make one of its own.")
    return Access(token, frozenset({*names, host.lower()}), read_token)
