"""Fetching the page, PDF or image at a URL that the user attached. No key goes with it."""

import asyncio
import ipaddress
from concurrent.futures import ThreadPoolExecutor

import httpx

from kimi_tui import __version__
from kimi_tui.api.transport import make_transport
from kimi_tui.attach.content import MAX_FILE_BYTES, MAX_TEXT_BYTES, Reading, too_much_text
from kimi_tui.attach.reading import read_bytes, within_limit
from kimi_tui.attach.words import WHOLE, Selection
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import is_web_link, one_line

MAX_SECONDS = 30
MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": f"kimi-tui/{__version__}", "Accept-Encoding": "gzip"}
_PAGES = ("text/html", "application/xhtml+xml")


def read_url(url: str, name: str, selection: Selection) -> Reading:
    response, data = _fetch_blocking(url, name)
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    unlabelled_page = not kind and data.lstrip()[:14].lower().startswith((b"<!doctype", b"<html"))
    if (kind not in _PAGES and not unlabelled_page) or data.startswith(b"%PDF-"):
        return read_bytes(data, name, selection)
    if selection != WHOLE:
        raise UsageError(f"{name} is a web page, not a PDF. Leave out {selection.suffix}.")
    if len(data) > MAX_TEXT_BYTES:
        raise too_much_text(name)
    from kimi_tui.attach.documents.html import read_page

    address = str(response.url.copy_with(userinfo=b""))
    return within_limit(read_page(data, address, response.charset_encoding, name), name)


def _fetch_blocking(url: str, name: str) -> tuple[httpx.Response, bytes]:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(_fetch(url, name))
    with ThreadPoolExecutor(1) as thread:  # a thread runs only one loop
        return thread.submit(asyncio.run, _fetch(url, name)).result()


async def _fetch(url: str, name: str) -> tuple[httpx.Response, bytes]:
    try:
        async with asyncio.timeout(MAX_SECONDS):
            return await _follow(httpx.URL(url), name)
    except TimeoutError:
        reason = f"it took longer than the limit of {MAX_SECONDS} s"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        reason = one_line(str(error)).rstrip(".") or type(error).__name__
    raise UsageError(f"Cannot fetch {name}: {reason}. Check the address, network and proxy.")


async def _follow(url: httpx.URL, name: str) -> tuple[httpx.Response, bytes]:
    cookies = httpx.Cookies()  # publishers set one and redirect to see it
    for _ in range(MAX_REDIRECTS + 1):
        if not url.host or "%" in url.host or not 0 <= (url.port or 0) < 1 << 16:
            raise httpx.InvalidURL("it has no valid host and port")
        # Each address has its own client, since the proxy depends on the address.
        client = httpx.AsyncClient(
            transport=make_transport(str(url)),
            headers=_HEADERS,
            cookies=cookies.jar,
            timeout=None,
            trust_env=False,
        )
        async with client, client.stream("GET", url) as response:
            if response.next_request is None:
                return response, await _body(response, name)
            target = response.next_request.url
        if not is_web_link(str(target)) or (_is_local(target) and not _is_local(url)):
            raise UsageError(
                f"{name} redirects to {one_line(str(target))}, which is not on the web. "
                "If you trust that address, attach it yourself."
            )
        url = target
    raise UsageError(f"{name} is past the limit of {MAX_REDIRECTS} redirects. Check the address.")


def _is_local(url: httpx.URL) -> bool:
    try:
        return not ipaddress.ip_address(url.host).is_global
    except ValueError:
        return url.host.rpartition(".")[2] == "localhost"


async def _body(response: httpx.Response, name: str) -> bytes:
    if not response.is_success:
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
        raise UsageError(
            f"{name} answered {status.strip()}. Check the address, or save the page in a "
            "browser and attach the file."
        )
    too_large = UsageError(
        f"{name} is larger than the limit of {MAX_FILE_BYTES >> 20} MB. Use a smaller file."
    )
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_FILE_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise too_large
    return bytes(body)
