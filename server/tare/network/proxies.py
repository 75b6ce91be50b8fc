"""Which proxy an address is reached through, if any."""

import os
import re
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from tare.schema.errors import TareError

_SCHEMES = {
    "": "http",
    "http": "http",
    "https": "https",
    "socks": "socks5",
    "socks5": "socks5",
    "socks5h": "socks5h",
}
# A password is often left unescaped, so it runs to the last @.
_PROXY = re.compile(r"(?:(\w+)://)?(?:([^:]*)(?::(.*))?@)?(.*)", re.DOTALL)


class Proxy(Struct, frozen=True):
    url: str
    """Without the user and the password, so it may be shown."""
    origin: str
    auth: tuple[str, str] | None

    def __str__(self) -> str:
        return f"the proxy {self.url} (from {self.origin})"

    __repr__ = __str__


def proxy_for(url: str) -> Proxy | None:
    """Raises TareError if the proxy that is set for this address cannot be used."""
    address = urlsplit(url)
    host = (address.hostname or "").rstrip(".")
    if is_local(host):
        return None
    from urllib.request import getproxies, getproxies_environment, proxy_bypass

    proxies = getproxies()
    kind = next((it for it in (address.scheme, "all") if proxies.get(it, "").strip()), None)
    port = address.port or (443 if address.scheme == "https" else 80)
    exceptions = re.findall(r"[^\s,;\"']+", proxies.get("no", "").lower())
    if not kind or any(_covers(it, host, port) for it in exceptions):
        return None
    if not getproxies_environment():  # macOS and Windows keep a list of exceptions too.
        return None if proxy_bypass(host) else _parsed(proxies[kind], "the system's settings")
    variable = f"{kind}_proxy"
    return _parsed(proxies[kind], variable if os.environ.get(variable) else variable.upper())


def is_local(host: str) -> bool:
    """Whether it names this machine. A proxy would take such a name for its own."""
    if number := _number(host):
        return number.is_loopback or number.is_unspecified
    return bool(re.fullmatch(r"(.*\.)?localhost|localhost\.localdomain|127(\.\d+){1,2}", host))


def _number(host: str) -> IPv4Address | IPv6Address | None:
    try:
        number = ip_address(host)
    except ValueError:
        return None
    return getattr(number, "ipv4_mapped", None) or number


def _covers(exception: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is *, a domain, an address or a range, and may have a port."""
    name = exception.rpartition("://")[2].rstrip("/").removesuffix(f":{port}")
    if name == "*":
        return True
    if number := _number(host):
        if "*" in name:
            return fnmatchcase(host, name)
        try:
            return number in ip_network(re.sub(r"[\[\]]", "", name), strict=False)
        except ValueError:
            return False
    return f".{host}".endswith(f".{name.lstrip('*').strip('.')}")


def _parsed(value: str, origin: str) -> Proxy:
    found = _PROXY.fullmatch(value.strip().strip("\"'"))  # Windows' `set` keeps the quotes.
    assert found
    scheme, user, password, place = found.groups("")
    try:
        address = urlsplit(f"{_SCHEMES[scheme.lower()]}://{place}")
        usable = address.hostname and address.port != 0 and " " not in place
    except (KeyError, ValueError):
        usable = False
    if not usable:
        raise TareError(
            f"The proxy in {origin} cannot be used. "
            "Write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT."
        )
    auth = (unquote(user), unquote(password)) if user else None
    return Proxy(f"{address.scheme}://{address.netloc}", origin, auth)
