"""Who may use the service: the names that it answers to, the pages that may call it, and the token."""

import hmac
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from waylore.errors import InputError
from waylore.service.faults import Refusal

TOKEN_VARIABLE = "WAYLORE_API_TOKEN"
HEALTH_PATH = "/v1/health"
METRICS_PATH = "/metrics"

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)
_MAKE_TOKEN = (
    f"Put one in {TOKEN_VARIABLE} or a --token-file; "
    "`python -c 'import secrets; print(secrets.token_urlsafe())'` makes one."
)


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


@dataclass(frozen=True)
class Access:
    """By default, programs on this machine and the service's own page."""

    token: str | None = field(default=None, repr=False)
    host_names: frozenset[str] = frozenset()
    """Besides loopback and, with a token, IP addresses."""

    def check(self, method: str, path: str, headers: Mapping[str, str]) -> None:
        """Raise `Refusal` unless the request may go on. Header names are in lower case."""
        host = headers.get("host", "")
        if not self._answers_to(_host_name(host)):
            raise Refusal(
                400, "unknown_host", "The Host header names another server. Add the name with --allow-host."
            )
        is_data = path.startswith(("/v1/", METRICS_PATH))
        # A link from elsewhere may open the page, which holds no data.
        is_link = method == "GET" and not is_data and headers.get("sec-fetch-dest") == "document"
        if not is_link and _is_foreign(host, headers):
            raise Refusal(403, "foreign_origin", "A web page from another origin may not use this service.")
        if self.token and is_data and path != HEALTH_PATH:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not is_right:
                raise Refusal(
                    401,
                    "token_needed",
                    "Send the API token in the header 'Authorization: Bearer TOKEN'.",
                    {"WWW-Authenticate": "Bearer"},
                )

    def _answers_to(self, name: str | None) -> bool:
        """A stranger can point a name of their own at this server, and so make a page seem its own."""
        if name is None:
            return False
        return name in self.host_names or is_loopback(name) or bool(self.token and _address(name))


def _is_foreign(host: str, headers: Mapping[str, str]) -> bool:
    # Browsers send Sec-Fetch-Site to loopback and over HTTPS. Unlike Host, it survives a proxy.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != host.lower()


def access_for(host: str, token: str | None, allowed_hosts: Iterable[str] = ()) -> Access:
    """The rules for listening on `host`. Whatever can be reached from elsewhere needs a token."""
    names = set()
    for allowed in allowed_hosts:
        if (name := _host_name(allowed)) is None:
            raise InputError(f"--allow-host is {allowed!r}. Give one bare name, such as routes.example.org.")
        names.add(name)
    if token is None:
        if not is_loopback(host):
            raise InputError(f"Other machines can reach {host!r}, so it needs an API token. {_MAKE_TOKEN}")
        if not all(map(is_loopback, names)):
            raise InputError(f"--allow-host lets other machines in, so it needs an API token. {_MAKE_TOKEN}")
    elif not _TOKEN.fullmatch(token):
        raise InputError(f"The API token must be 16 to 512 ASCII characters, with no spaces. {_MAKE_TOKEN}")
    return Access(token, frozenset({*names, host.lower()}))
