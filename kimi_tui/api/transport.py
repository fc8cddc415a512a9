"""Connections: proxies from the environment and the system's certificates."""

import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from kimi_tui.core.errors import UsageError


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    # Desktops write socks://, which httpx refuses.
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"


def make_transport(url: str) -> httpx.AsyncBaseTransport:
    if url.lower().startswith("https"):
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, and so spared the roots
    try:
        return httpx.AsyncHTTPTransport(verify=context, proxy=_proxy_for(url))
    except (ValueError, httpx.InvalidURL):
        raise UsageError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 "
            "address. Correct it or unset it."
        ) from None
