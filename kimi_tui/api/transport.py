"""Connections: proxies from the environment and the system's certificates."""

import contextlib
import ipaddress
import os
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from kimi_tui.api.chunks import JoiningBackend
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase

# By default, httpx silently queues requests beyond 100 connections.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


def _in_listed_network(host: str, no_proxy: str) -> bool:
    """Whether the host is in a network or at an IP address that NO_PROXY lists.

    urllib matches names only, not networks such as 10.0.0.0/8 or a bare IPv6 address.
    """
    for entry in no_proxy.replace(",", " ").split():
        with contextlib.suppress(ValueError):
            network = ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
            if ipaddress.ip_address("127.0.0.1" if host == "localhost" else host) in network:
                return True
    return False


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    if _in_listed_network(parts.hostname or "", proxies.get("no", "")):
        return None
    # Desktop proxy settings write socks://, which httpx refuses.
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"


def make_transport(url: str) -> httpx.AsyncBaseTransport:
    if url.lower().startswith("https"):
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if os.environ.get("SSL_CERT_FILE"):  # truststore honours this variable only on Linux
            context = ssl.create_default_context()
    else:
        # Plain HTTP never uses this context, so no root certificates are loaded.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        transport = httpx.AsyncHTTPTransport(verify=context, proxy=_proxy_for(url), limits=_LIMITS)
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            phrase(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https "
                "or socks5 address. Correct it or unset it."
            )
        ) from None
    # httpx has no argument for this. If it ever stops reading the field, only speed is lost.
    transport._pool._network_backend = JoiningBackend()
    return transport
