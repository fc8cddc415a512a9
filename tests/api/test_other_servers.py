"""Where other servers differ from Kimi's: their counts, their errors and what they refuse."""

import asyncio
import json
import threading

import pytest

from kimi_tui.api import faults
from kimi_tui.api.assembler import Assembler
from kimi_tui.api.client import Client
from kimi_tui.api.completions import Cleared, complete
from kimi_tui.core.catalog import Provider
from kimi_tui.core.usage import Usage
from tests.support.driving import chatting, say, until
from tests.support.home import run
from tests.support.server import KEY, Raw, Say, call, delta, error

LOCAL = ("--provider", "local", "-m", "small-model")


@pytest.fixture
def local(server):
    server.flavour, server.key = "local", ""
    return server


def detail(kind, index=0, **fields):
    return {"type": f"reasoning.{kind}", "index": index, **fields}


@pytest.mark.parametrize(
    ("fragments", "whole"),
    [
        (
            [
                detail("text", text="先\ud83d", signature=""),
                detail("text", text="\ude00想"),
                detail("text", signature="s"),
            ],
            [detail("text", text="先😀想", signature="s")],
        ),
        (
            [detail("text", text="a"), detail("text", 1, text="x"), detail("text", text="b")],
            [detail("text", text="ab"), detail("text", 1, text="x")],
        ),
        (
            [detail("summary", summary=s) for s in "ab"]
            + [detail("encrypted", data=d) for d in "cd"],
            [detail("summary", summary="ab")] + [detail("encrypted", data=d) for d in "cd"],
        ),
        (
            [detail("text", text="a", signature="s"), *(detail("text", text=t) for t in "bc")],
            [detail("text", text="a", signature="s"), detail("text", text="bc")],
        ),
    ],
)
async def test_reasoning_details_go_back_as_whole_blocks(local, fragments, whole):
    local.will(
        Raw([*(delta(reasoning_details=[f]) for f in fragments), delta("stop", content="a")])
    )
    async with chatting(*LOCAL) as chat:
        await say(chat)
        await say(chat)
    assert local.messages[1]["reasoning_details"] == whole


@pytest.mark.parametrize(
    ("status", "metadata", "kind", "said"),
    [
        (400, {"raw": '{"error": {"message": "prompt is too long"}}'}, "too_long", "too long"),
        (400, {"raw": {"message": "太长", "code": "context_length_exceeded"}}, "too_long", "太长"),
        (429, {"raw": "limited upstream", "provider_name": "Acme"}, "rate", "Acme: limited"),
        (502, {"raw": '[{"message": "dry", "code": "insufficient_quota"}]'}, "temporary", "dry"),
        (403, {"reasons": ["violence"], "flagged_input": "..."}, "filter", "violence"),
        (400, {"raw": None, "provider_name": "Acme"}, "request", "returned error"),
    ],
)
def test_a_gateways_real_error_is_shown_and_judged(status, metadata, kind, said):
    body = {"error": {"message": "Provider returned error", "code": status, "metadata": metadata}}
    for http_status in (status, 200):
        found = faults.from_body(http_status, json.dumps(body))
        assert (found.kind, said in found.detail) == (kind, True)


async def test_an_error_inside_a_choice_is_shown(local):
    choice = {"message": {"content": "so far"}, "error": {"code": 502, "message": "it fell over"}}
    local.will(Raw([json.dumps({"choices": [choice]}).encode()]))
    async with chatting(*LOCAL) as chat:
        result = await say(chat)
    assert ("it fell over" in str(result.error), result.replies[0].message.content) == (
        True,
        "so far",
    )


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"total_tokens": 12_100}, Usage(100, 12_000, reasoning=11_800)),
        ({"total_tokens": 300}, Usage(100, 200)),
        ({"total_tokens": 0}, Usage(100, 200)),
        ({"total_tokens": 300, "prompt_tokens": None}, Usage(0, 200)),
        (
            {"total_tokens": 350, "completion_tokens_details": {"reasoning_tokens": 50}},
            Usage(100, 250, reasoning=50),
        ),
        ({"prompt_cache_hit_tokens": 90, "prompt_cache_miss_tokens": 10}, Usage(100, 200, 90)),
    ],
)
def test_thinking_and_cache_hits_are_counted_wherever_they_are_reported(more, expected):
    usage = Usage.from_wire({"prompt_tokens": 100, "completion_tokens": 200} | more)
    assert usage == expected == Usage.from_wire(usage.to_wire())


def limits(server):
    return [{k: v for k, v in body.items() if k.startswith("max_")} for body in server.requests]


@pytest.mark.parametrize(
    "message",
    [
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "max_tokens 已停用，请改用max_completion_tokens",
    ],
)
async def test_the_same_limit_goes_under_the_name_that_is_asked_for(local, message):
    local.will(error(400, "unknown field stream_options"), error(400, message))
    async with chatting(*LOCAL, "--max-tokens", "500") as chat:
        assert (await say(chat)).answered and (await say(chat)).answered
    assert limits(local) == [{"max_tokens": 500}] * 2 + [{"max_completion_tokens": 500}] * 2


@pytest.mark.parametrize(
    ("message", "sent"),
    [
        ("'max_tokens' or 'max_completion_tokens' is too large: 500.", 1),
        ("Use max_completion_tokens instead.", 2),
    ],
)
async def test_a_refusal_that_renaming_does_not_end_is_final(local, message, sent):
    local.default = error(400, message)
    async with chatting(*LOCAL, "--max-tokens", "500") as chat:
        assert (await say(chat)).error.kind == "request"
    assert len(local.requests) == sent


async def after_a_kimi_turn(server, *answers):
    server.will(Say("", calls=(call("look", {}),)))
    async with chatting() as chat:
        await say(chat)
    server.flavour, server.key = "local", ""
    server.will(*answers)
    async with chatting("-c", *LOCAL) as chat:
        assert (await say(chat)).answered and (await say(chat)).answered
    return [m.get("reasoning_content") for m in server.messages if m["role"] == "assistant"]


async def test_kimis_reasoning_does_not_go_to_another_server(server):
    assert await after_a_kimi_turn(server, Say(reasoning="own")) == [None, None, "own"]
    server.flavour, server.key = "moonshot", KEY
    async with chatting("-c", "--provider", "moonshot") as chat:
        await say(chat)
    assert server.messages[1]["reasoning_content"] == "Let me think."


async def test_a_server_that_needs_the_field_beside_calls_gets_it(server):
    refusal = error(400, "reasoning_content is missing in assistant tool call message at index 1")
    assert await after_a_kimi_turn(server, refusal, Say(reasoning="own")) == ["", None, "own"]


async def test_a_server_that_refuses_its_own_reasoning_gets_none(local):
    local.will(Say(), error(400, "'messages.1' : property 'reasoning_content' is unsupported"))
    async with chatting(*LOCAL) as chat:
        assert (await say(chat)).answered and (await say(chat)).answered
    assert local.messages[1] == {"role": "assistant", "content": "Hello there."}


def by_the_minute(prompt, limit=150_000):
    def answer(body):
        count = prompt + body.get("max_completion_tokens", 131_072)
        text = f"request reached organization TPM rate limit, current: {count}, limit: {limit}"
        return error(429, text, type="rate_limit_reached_error") if count > limit else Say()

    return answer


@pytest.mark.parametrize(
    ("text", "counted", "uploads"),
    [("word " * 30_000, 30_000, 1), ("你好" * 25_000, 40_000, 1), ("word " * 17_500, 20_000, 2)],
    ids=["over", "Chinese", "too close to tell"],
)
async def test_a_request_over_the_limit_for_a_minute_is_told_what_would_pass(
    server, home, text, counted, uploads
):
    home.paths.config_file.write_text("retry_delay = 0.001")
    server.default = by_the_minute(counted)
    async with chatting() as chat:
        refusal = (await say(chat, text)).error
    assert refusal.kind == "minute_limit" and len(server.requests) <= uploads
    advised = refusal.chat_step.partition("/max-tokens ")[2].split()[0]
    assert f"--max-tokens {advised}" in refusal.ask_step and int(advised) > 100_000
    async with chatting("--max-tokens", advised) as chat:
        assert (await say(chat, text)).answered


@pytest.mark.parametrize(
    "refusal",
    [
        by_the_minute(30_000, limit=20_000),
        error(413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 161,072"),
    ],
)
async def test_a_prompt_that_is_over_the_limit_alone_must_shrink(server, refusal):
    server.default = refusal
    async with chatting() as chat:
        step = (await say(chat, "word " * 30_000)).error.chat_step
    assert ("Send less" in step, "max-tokens" in step, len(server.requests)) == (True, False, 1)


@pytest.mark.parametrize(
    "message",
    [
        "TPM rate limit, current: 600000, limit: 500000",
        "tokens per min (TPM): Limit 30000, Used 29000, Requested 2000",
        "TPM limit reached",
    ],
)
async def test_a_minute_that_other_requests_have_filled_is_waited_out(server, message):
    server.will(*[error(429, message)] * 3)
    async with chatting() as chat:
        assert (await say(chat)).answered


@pytest.mark.parametrize("variable", ["MOONSHOT_API_KEY", "KIMI_TUI_API_KEY"])
def test_a_subscription_key_is_explained_and_not_sent(server, monkeypatch, variable):
    monkeypatch.setenv(variable, "Bearer sk-kimi-0123456789abcdef")
    done = run("ask", "--provider", "moonshot", "hi", status=2)
    assert "Kimi Code subscription" in done.stderr and "0123" not in done.stderr
    assert server.seen == []


@pytest.mark.parametrize("name", ["mine", "moonshot"])
async def test_a_provider_of_the_users_own_may_take_any_key(server, home, monkeypatch, name):
    server.flavour, server.key = "moonshot", "sk-kimi-0123456789abcdef"
    monkeypatch.setenv("MY_KEY", server.key)
    home.configure(f'[providers.{name}]\nbase_url = "{server.url}"\napi_key_env = "MY_KEY"')
    async with chatting("--provider", name, "-m", "kimi-k3") as chat:
        assert (await say(chat)).answered


async def test_more_than_a_hundred_requests_are_all_out_at_once(local):
    release = threading.Event()
    local.socket.listen(128)
    local.default = Raw([release, delta("stop", content="a")])
    client = Client(Provider("local", "Local", local.url), "", timeout=60, retry_delay=1)
    body = {"model": "m", "messages": [{"role": "user", "content": "hi"}], "stream": True}
    request = Cleared(body, lambda: asyncio.sleep(0))
    sending = asyncio.gather(
        *(complete(client, request, Assembler(lambda *_: None), pytest.fail) for _ in range(105))
    )
    try:
        await until(lambda: len(local.requests) == 105)
    finally:
        release.set()
        await sending
        await client.close()
