"""One provider's endpoints, with retries and the fallback address."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx
import msgspec

from kimi_tui import __version__
from kimi_tui.api import faults
from kimi_tui.api.assembler import Assembler
from kimi_tui.api.body import read_reply, read_whole, text_chunks
from kimi_tui.api.throttle import Throttle
from kimi_tui.api.transport import make_transport
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import ApiError, KimiError, Retry
from kimi_tui.core.text import one_line, parse_json, redact

ATTEMPTS = 4
MAX_RETRY_AFTER = 300
MAX_REQUEST_BYTES = 100_000_000
CREDITS_PER_USD = 68

PROBE_DELAYS = 20  # while another request is out, a refused one tries again this many delays later

OnRetry = Callable[[Retry], None]


class Client:
    def __init__(
        self,
        provider: Provider,
        key: str,
        *,
        timeout: float,
        retry_delay: float,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._provider = provider
        self._timeout = timeout
        self._retry_delay = retry_delay
        self._takes_stream_options = True
        self._throttle = Throttle()
        headers = {"User-Agent": f"kimi-tui/{__version__}", "Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self._http = {
            url: httpx.AsyncClient(headers=headers, transport=transport or make_transport(url))
            for url in (provider.base_url, provider.fallback_url)
            if url
        }

    async def close(self) -> None:
        for http in self._http.values():
            await http.aclose()

    async def complete(self, body: dict[str, Any], reply: Assembler, on_retry: OnRetry) -> None:
        """Fill `reply`. Nothing is sent again once it has output, for that would be paid twice."""
        try:
            await self._attempts(body, reply, on_retry)
        finally:
            self._throttle.leave(reply)

    async def _attempts(self, body: dict[str, Any], reply: Assembler, on_retry: OnRetry) -> None:
        base, throttle = self._provider.base_url, self._throttle
        attempt = 1
        while True:
            await throttle.wait(reply, lambda e, wait: on_retry(Retry(e, wait, 1, shared=True)))
            others_were_out = throttle.out > 0
            try:
                with throttle.sending():
                    return await self._attempt(base, body, reply)
            except ApiError as error:
                if reply.has_output:
                    raise
                reply.accepted, reply.unreadable = False, 0
                if "stream_options" in error.detail and self._takes_stream_options:
                    self._takes_stream_options = False
                    continue
                wait = error.retry_after or self._retry_delay * 2 ** (attempt - 1)
                # Our own requests may be what fills the limit, and they can take minutes.
                shared = error.kind == "rate" and (others_were_out or throttle.out > 0)
                out_of_attempts = attempt == ATTEMPTS and not shared
                if not error.temporary or out_of_attempts or wait > MAX_RETRY_AFTER:
                    raise
                if not shared:
                    attempt += 1
                if attempt > ATTEMPTS // 2:
                    base = self._provider.fallback_url or base
                on_retry(Retry(error, wait, attempt, base != self._provider.base_url, shared))
                if error.kind == "rate":
                    throttle.refused(reply, error, wait, PROBE_DELAYS * self._retry_delay)
                    continue
            await asyncio.sleep(wait)

    async def _attempt(self, base: str, body: dict[str, Any], reply: Assembler) -> None:
        if body["stream"] and self._takes_stream_options:
            body = body | {"stream_options": {"include_usage": True}}
        async with self._request(base, "/chat/completions", body, self._timeout) as response:
            reply.accepted = True
            self._throttle.leave(reply)
            await read_reply(response, reply)

    @asynccontextmanager
    async def _request(
        self, base: str, path: str, body: dict[str, Any] | None, timeout: float
    ) -> AsyncIterator[httpx.Response]:
        content = None if body is None else msgspec.json.encode(body)
        if content and len(content) > MAX_REQUEST_BYTES:
            raise ApiError("too_large", f"{len(content) / 1e6:.0f} MB; the limit is 100 MB")
        answered = False
        try:
            async with self._http[base].stream(
                "POST" if content else "GET",
                base + path,
                content=content,
                timeout=httpx.Timeout(timeout, connect=min(timeout, 15)),
            ) as response:
                answered = True
                await _check_status(response)
                yield response
        except httpx.ReadTimeout:
            raise ApiError("stall", f"nothing for {timeout:g} s") from None
        except Exception as error:
            # A SOCKS proxy's faults reach here in that library's own types.
            if isinstance(error, httpx.HTTPError | httpx.InvalidURL | OSError | UnicodeError) or (
                type(error).__module__.startswith("socksio")
            ):
                reason = one_line(redact(str(error) or type(error).__name__))
                raise ApiError("cut" if answered else "connection", reason) from None
            raise

    async def _json(self, path: str, body: dict[str, Any] | None = None) -> Any:
        async with (
            self._request(self._provider.base_url, path, body, min(self._timeout, 30)) as response,
            aclosing(text_chunks(response)) as chunks,
        ):
            text = await read_whole(chunks)
        try:
            return parse_json(text)
        except ValueError:
            raise ApiError("gateway", faults.from_body(200, text).detail) from None

    async def models(self) -> list[str]:
        answer = await self._json("/models")
        try:
            return [str(model["id"]) for model in answer["data"]]
        except (KeyError, TypeError):
            raise ApiError("gateway", "no list of models in it") from None

    async def balance(self) -> float:
        """USD left to spend with this key."""
        if not self._provider.balance:
            raise KimiError(f"{self._provider.label} has no balance to ask for.")
        try:
            if self._provider.balance == "usd":
                return float((await self._json("/users/me/balance"))["data"]["available_balance"])
            data = (await self._json("/credits"))["data"]
            left = float(data["user"]["remaining_credits"])
            token = data.get("token")
            if token and not token.get("unlimited_credits"):
                left = min(left, float(token["remaining_credits"]))
        except (KeyError, TypeError, ValueError, AttributeError):
            raise ApiError("gateway", "no balance in it") from None
        return left / CREDITS_PER_USD

    async def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        answer = await self._json("/tools/search", {"text_query": query, "limit": limit})
        results = answer.get("search_results") if isinstance(answer, dict) else None
        if not isinstance(results, list):
            raise ApiError("gateway", "no search results in it")
        return [result for result in results if isinstance(result, dict)]


async def _check_status(response: httpx.Response) -> None:
    if 300 <= response.status_code < 400:
        target = response.headers.get("location", "nowhere")
        raise ApiError("redirect", one_line(redact(f"to {target}")))
    if response.status_code >= 400:
        async with aclosing(text_chunks(response)) as chunks:
            body = await read_whole(chunks)
        raise faults.from_body(response.status_code, body, response.headers.get("retry-after"))
