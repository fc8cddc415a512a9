"""Checks redirects, so that a page on the web cannot make us read from a private address."""

import asyncio
import ipaddress
import socket
from typing import Any, Literal

import httpx

from kimi_tui.core.text import is_web_link

_Place = Literal["web", "network", "machine"]

# Proxies that run as a virtual network device resolve every public name to this range.
_STAND_INS = ipaddress.ip_network("198.18.0.0/15")


class NotOnTheWeb(Exception):
    """A redirect led to an address that is not allowed. The message is that address."""


class Hop:
    """One request in a chain of redirects. The first is the user's, and may go anywhere."""

    def __init__(self, url: httpx.URL, before: "Hop | None" = None) -> None:
        self.url = url
        self._before = before
        self._is_direct = False
        self._peer = ""  # the address that answered, which is unknown behind a proxy

    async def redirect_to(self, url: httpx.URL) -> "Hop":
        """The next hop. Raises NotOnTheWeb, before connecting, if the redirect is not allowed."""
        if not is_web_link(str(url)):
            raise NotOnTheWeb(url)
        is_new_host = url.host != self.url.host
        if is_new_host and not all(self._may_lead_to(url, a) for a in await _addresses(url)):
            raise NotOnTheWeb(url)
        return Hop(url, self)

    async def trace(self, event: str, info: dict[str, Any]) -> None:
        """The trace hook for httpx, which checks the connected address before anything is sent.

        Checking the name beforehand is not enough, because it can resolve differently the second
        time.
        """
        if event == "connection.connect_tcp.started":
            self._is_direct = info["host"] == self.url.raw_host.decode()
        elif event == "connection.connect_tcp.complete" and self._is_direct:
            stream = info["return_value"]
            self._peer = stream.get_extra_info("server_addr")[0]
            if self._before and not self._before._may_lead_to(self.url, self._peer):
                await stream.aclose()
                raise NotOnTheWeb(self.url)

    def _may_lead_to(self, url: httpx.URL, address: str) -> bool:
        place = _place_of(address)
        own_address = _plain_address(self.url)
        if place == "web" or (own_address and _place_of(own_address) != "web"):
            return True
        if not self._peer:
            return False
        is_same_server = (url.host, address) == (self.url.host, self._peer)
        return is_same_server or place == _place_of(self._peer) == "network"


def _plain_address(url: httpx.URL) -> str:
    """The host's IP address if it is a literal or localhost, and otherwise ""."""
    if url.host.rstrip(".").rpartition(".")[2] == "localhost":
        return "127.0.0.1"
    try:
        return str(ipaddress.ip_address(url.host))
    except ValueError:
        return ""


async def _addresses(url: httpx.URL) -> list[str]:
    if address := _plain_address(url):
        return [address]
    try:
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []  # only a proxy can reach it
    return [str(entry[4][0]) for entry in found]


def _place_of(text: str) -> _Place:
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_global or address in _STAND_INS:
        return "web"
    is_own = address.is_loopback or address.is_link_local or address.is_unspecified
    return "machine" if is_own else "network"
