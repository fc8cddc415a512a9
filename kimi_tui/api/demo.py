"""A stand-in for the service, at the level of HTTP, so that the demo uses the real client."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx

from kimi_tui.api import demo_script
from kimi_tui.core.catalog import DEMO
from kimi_tui.core.tokens import estimate_tokens
from kimi_tui.core.usage import Usage


def transport() -> httpx.AsyncBaseTransport:
    return httpx.MockTransport(_serve)


def _serve(request: httpx.Request) -> httpx.Response:
    path = request.url.path
    if path.endswith("/models"):
        return httpx.Response(200, json={"data": [{"id": model.name} for model in DEMO.models]})
    if path.endswith("/balance"):
        return httpx.Response(200, json={"data": {"available_balance": 25}})
    if path.endswith(("/search", "/search_pro")):
        return httpx.Response(200, json={"search_results": demo_script.texts().sources})
    body = json.loads(request.content)
    message = _reply(body)
    finish = "tool_calls" if "tool_calls" in message else "stop"
    room = 4 * body.get("max_completion_tokens", 131_072)
    for field in ("reasoning_content", "content"):
        finish = "length" if len(message[field]) > room else finish
        message[field] = message[field][:room]
        room -= len(message[field])
    usage = _usage(body, message).to_wire()
    if body["stream"]:
        pause = 0.004 if body["model"].endswith("highspeed") else 0.01
        pause *= demo_script.slowness(body)
        return httpx.Response(200, content=_events(message, finish, usage, pause))
    choice = {"message": message, "finish_reason": finish}
    return httpx.Response(200, json={"choices": [choice], "usage": usage})


def _reply(body: dict[str, Any]) -> dict[str, Any]:
    """The script's reply, or the rest of it if the request holds its start."""
    *earlier, last = body["messages"]
    if not last.get("partial"):
        return demo_script.reply(body)
    whole = demo_script.reply(body | {"messages": earlier})
    rest = whole["content"].removeprefix(last["content"])
    return whole | {"content": rest, "reasoning_content": ""}


def _size(messages: list[dict[str, Any]]) -> int:
    return sum(
        4 + estimate_tokens(demo_script.text_of(message) + message.get("reasoning_content", ""))
        for message in messages
    )


def _usage(body: dict[str, Any], message: dict[str, Any]) -> Usage:
    """Simulate the token counts, including what a real cache would hold.

    Earlier demo replies name their model and effort, which shows whether they would be cached.
    """
    history = body["messages"]
    same = [
        index
        for index, earlier in enumerate(history)
        if demo_script.has_same_settings(body, earlier)
    ]
    prompt, cached = _size(history), _size(history[: same[-1] + 1]) if same else 0
    if body.get("max_completion_tokens") == 1:  # a cache renewal repeats an earlier request in full
        cached = prompt
    reasoning = estimate_tokens(message["reasoning_content"])
    completion = reasoning + estimate_tokens(message["content"])
    return Usage(prompt, completion, cached, prompt - cached, reasoning)


async def _events(
    message: dict[str, Any], finish: str, usage: dict[str, Any], pause: float
) -> AsyncIterator[bytes]:
    def event(delta: dict[str, Any], reason: str | None = None) -> bytes:
        chunk = {"choices": [{"delta": delta, "finish_reason": reason}]}
        return f"data: {json.dumps(chunk | {'usage': reason and usage})}\n\n".encode()

    for field in ("reasoning_content", "content"):
        for piece in re.findall(r"(?s)[^\0-\x7f]{1,2}|.{1,6}", message[field]):
            yield event({field: piece})
            await asyncio.sleep(pause)
    yield event({"tool_calls": message.get("tool_calls")}, finish)
    yield b"data: [DONE]\n\n"
