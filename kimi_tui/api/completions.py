"""Sending a request to a model. An import contract lets only the gate use this module."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from kimi_tui.api.assembler import Assembler
from kimi_tui.api.attempts import Attempts, OnRetry
from kimi_tui.api.body import read_reply
from kimi_tui.api.client import LONG_WAIT, Client, judge_billing
from kimi_tui.api.minute_limit import MinuteLimit
from kimi_tui.api.payload import Payload
from kimi_tui.core.errors import ApiError
from kimi_tui.core.settings import CHAT_PATH


class Cleared(NamedTuple):
    """A request that the gate has let through.

    `before_attempt` is awaited before each attempt, and raises if the request may no longer go.
    """

    body: dict[str, Any]
    before_attempt: Callable[[], Awaitable[None]]


async def complete(client: Client, request: Cleared, reply: Assembler, on_retry: OnRetry) -> None:
    """Send the request, with retries, and put the answer in `reply`.

    A request that may have been billed is marked in `reply.billed`, and is never sent again.
    """
    attempts = client.chat_attempts()
    minute_limit = MinuteLimit(request.body, 60 * client.retry_delay)

    async def send(base: str) -> None:
        # This loop ends: it repeats only after learning a new quirk, and there are only a few.
        while True:
            await request.before_attempt()
            wanted = request.body  # `before_attempt` may have changed the output limit
            if wanted["stream"]:
                wanted = wanted | {"stream_options": {"include_usage": True}}
            body = client.quirks.adapted(wanted)
            try:
                return await _attempt(client, base, body, reply, attempts)
            except ApiError as error:
                if reply.billed:
                    raise
                await minute_limit.check(error)
                client.quirks.learn(error, body)
                if error.kind == "rate" or client.quirks.adapted(wanted) == body:
                    raise

    await attempts.run(send, on_retry)


async def _attempt(
    client: Client, base: str, body: dict[str, Any], reply: Assembler, attempts: Attempts
) -> None:
    payload, accepted = Payload(body), False
    reply.unreadable, reply.finish_reason = 0, None  # clear what an earlier attempt left
    try:
        async with client.request(base, CHAT_PATH, payload, client.timeout) as response:
            accepted = reply.billed = True
            attempts.accepted()
            await read_reply(response, reply)
    except asyncio.CancelledError:
        # Without streaming, no sign of acceptance comes before the whole answer does.
        if (waited := payload.waited()) is not None:
            reply.billed = accepted or not body["stream"] or waited > LONG_WAIT
        raise
    except ApiError as error:
        if reply.has_output:
            attempts.give_up()
        else:
            judge_billing(error, payload, accepted=accepted)
            reply.billed = error.maybe_billed
        raise
