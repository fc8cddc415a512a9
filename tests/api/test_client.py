"""Requests, streams and errors, against a real HTTP server."""

import gzip
import itertools
import json
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.api import body
from kimi_tui.api.assembler import Assembler
from kimi_tui.chat.run.events import Retrying
from kimi_tui.core.errors import ApiError
from kimi_tui.core.usage import Usage
from tests.support.driving import chatting, say
from tests.support.guard.sitecustomize import refuse_outside
from tests.support.home import ROOT, run
from tests.support.server import DROP, HANG, KEY, Raw, Say, Server, delta, error, event, usage

RECORDINGS = ROOT.parent / "shared" / "streams"
DONE = delta("stop")
HTML = {"Content-Type": "text/html"}


async def reply_to(server, *answers, argv=()):
    server.will(*answers)
    async with chatting(*argv) as chat:
        return await say(chat)


def test_the_guard_refuses_every_host_but_loopback():
    refuse_outside("socket.getaddrinfo", ("127.0.0.1", 80))
    with pytest.raises(RuntimeError, match="loopback only"):
        refuse_outside("socket.getaddrinfo", ("service.invalid", 443))


async def test_the_default_request(server):
    await reply_to(server)
    assert server.requests == [
        {
            "model": "kimi-k3.1-pro",
            "messages": [{"role": "user", "content": "hi"}],
            "stream": True,
            "stream_options": {"include_usage": True},
            "reasoning_effort": "max",
        }
    ]


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("evolink", "kimi-k3.1-pro", "reasoning_effort=high max_completion_tokens cache"),
        ("evolink", "kimi-k3", "reasoning_effort=max max_completion_tokens"),
        ("moonshot", "kimi-k3", "reasoning_effort=high max_completion_tokens cache key"),
        ("local", "other", "max_tokens"),
    ],
)
async def test_each_model_gets_only_its_fields(server, provider, model, expected):
    server.flavour = provider
    server.key = "" if provider == "local" else KEY
    options = ["-e", "Medium", "--cache-ttl", "1H", "--max-tokens", "500"]
    await reply_to(server, argv=["--provider", provider, "-m", model, *options])
    [request] = server.requests
    fields = [f"reasoning_effort={request['reasoning_effort']}"] if provider != "local" else []
    fields += [name for name in ("max_tokens", "max_completion_tokens") if request.get(name) == 500]
    fields += ["cache"] * (request.get("prompt_cache_options") == {"mode": "implicit", "ttl": "1h"})
    fields += ["key"] * ("prompt_cache_key" in request)
    assert " ".join(fields) == expected
    assert ("Authorization" in server.seen[0][1]) == (provider != "local")
    assert ("reasoning_effort" in request) == (provider != "local")


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not here")
@pytest.mark.parametrize(
    ("name", "counts", "calls"),
    [
        ("k3-text-cached", (90, 50, 90), 0),
        ("k3-text-low-effort", None, 0),
        ("k3-tool-loop-1-call", (200, 88, 0), 1),
        ("k3-tool-loop-2-answer", None, 0),
        ("k3-tool-required", None, 1),
        ("k3-tool-whole-arguments", (213, 99, 213), 1),
    ],
)
async def test_recordings_of_the_service(server, name, counts, calls):
    data = (RECORDINGS / f"{name}.sse").read_bytes()
    chunks = [json.loads(line[6:]) for line in data.split(b"\n") if line.startswith(b"data: {")]
    deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
    node = (await reply_to(server, Raw([data]))).replies[0]
    assert node.message.content == "".join(d.get("content") or "" for d in deltas)
    assert node.message.reasoning_content == "".join(d.get("reasoning_content", "") for d in deltas)
    assert [c.parsed_arguments() for c in node.message.tool_calls] == [{"city": "Paris"}] * calls
    used = node.reply.usage
    assert used.prompt == chunks[-1]["usage"]["prompt_tokens"]
    assert counts in (None, (used.prompt, used.completion, used.cached))


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
async def test_a_stream_split_at_every_byte(server, newline):
    text = "a\u2028é😀\x85z"
    first = json.dumps({"choices": [{"delta": {"content": text}}]}, ensure_ascii=False)
    stream = f"\ufeff: hello\n\ndata:\n\ndata: {first}\n\n".encode() + delta(content=None)
    stream += delta(content="\ud83d") + delta(content="\ude00 \ud83d") + DONE.rstrip()
    stream = stream.replace(b"\n", newline)
    turn = await reply_to(server, Raw([bytes([byte]) for byte in stream]))
    assert turn.error is None
    assert turn.replies[0].message.content == f"{text}😀 \ufffd"
    assert turn.replies[0].reply.usage.estimated


async def test_one_bad_event_is_reported_and_the_rest_kept(server):
    pieces = [
        delta(reasoning="hm"),
        delta(content="a"),
        b"data: {oops\n\n",
        delta(content="b"),
        DONE,
    ]
    [node] = (await reply_to(server, Raw(pieces))).replies
    assert (node.message.content, node.message.reasoning_content) == ("ab", "hm")
    assert "1 event from the server could not be read" in node.reply.problem


async def test_usage_that_comes_twice_is_counted_once_and_priced(server):
    used = usage(1_000_000, cached=500_000, written=250_000, completion=100_000)
    finish = event({"choices": [{"delta": {}, "finish_reason": "stop", "usage": used}]})
    answer = Raw([delta(content="a"), finish, event({"choices": [], "usage": used})])
    turn = await reply_to(server, answer, argv=["--cache-ttl", "1h"])
    assert turn.bill.usage == Usage(1_000_000, 100_000, 500_000, 250_000, 20)
    assert turn.bill.cost == pytest.approx(0.5 + 0.1 + 1 + 1)
    assert turn.bill.saved == pytest.approx(0.4)


async def test_a_json_body_in_answer_to_a_streaming_request(server):
    turn = await reply_to(server, Raw(Say("whole").response(stream=False).pieces))
    assert (turn.error, turn.replies[0].message.content) == (None, "whole")


async def test_a_server_that_refuses_stream_options_is_asked_without(server):
    turn = await reply_to(server, error(400, "unknown field stream_options"))
    assert turn.error is None
    assert ["stream_options" in request for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    ("answer", "kind", "attempts"),
    [
        (error(401), "key", 1),
        (error(402), "balance", 1),
        (error(403, code="insufficient_user_quota"), "balance", 1),
        (error(403, "余额不足"), "balance", 1),
        (error(429, type="exceeded_current_quota_error"), "balance", 1),
        (error(403, code=None), "forbidden", 1),
        (error(404, code="model_not_found"), "model", 1),
        (error(400, type="content_filter"), "filter", 1),
        (error(400, "Input token length too long", code=400), "too_long", 1),
        (error(413), "too_large", 1),
        (error(400, "unsupported image"), "image", 1),
        (error(400, "Invalid value at messages[0].content[1].image_url.url"), "image", 1),
        (error(400, "This model does not accept images."), "image", 1),
        (error(400, "不支持image类型"), "image", 1),
        (error(400, "Invalid schema for function 'generate_image'"), "request", 1),
        (error(400, "Duplicate tool names: image_search, edit-image"), "request", 1),
        (error(400, "tools[0]: property 'image' has no type"), "request", 1),
        (error(500, "tool generate_image is not supported"), "temporary", 4),
        (error(400, "invalid_image_format"), "image", 1),
        (error(400, "Images are not allowed in tool messages"), "image", 1),
        (error(400, "what?"), "request", 1),
        (error(429, type="engine_overloaded_error"), "rate", 11),
        (error(429, headers={"Retry-After": "86400"}), "rate", 1),
        (error(408), "temporary", 4),
        (error(400, code="no_available_channel"), "temporary", 4),
        (Raw([b"<html><title>Bad gateway</title></html>"], 502, HTML), "temporary", 4),
        (Raw([], 500), "temporary", 4),
        (Raw([b"<!doctype html><title>Sign in</title>"], 200, HTML), "gateway", 1),
        (Raw([event({"error": {"code": "content_filter"}})]), "filter", 1),
        (Raw([DROP]), "cut", 1),
        (error(403, code="key_quota_exhausted"), "key_limit", 1),
        (error(429, code="insufficient_token_quota"), "key_limit", 1),
        (error(429, code="key_daily_quota_exhausted"), "daily_limit", 1),
        (error(429, "reached TPD rate limit", type="rate_limit_reached_error"), "daily_limit", 1),
        (error(429, "Rate limit exceeded: free-models-per-day"), "daily_limit", 1),
        (error(400, code="account_balance_insufficient"), "balance", 1),
        (error(400, code="moderation_blocked"), "filter", 1),
        (error(400, "The input token count (9) exceeds the maximum"), "too_long", 1),
        (error(500, "image input is not supported - hint: provide the mmproj"), "image", 1),
        (error(500, "Failed to load image or audio file"), "image", 1),
        (error(504), "temporary", 4),
        (Raw([b"invalid api key"]), "key", 1),
        (Raw([b"i", b"d", b"le: no workers"]), "gateway", 1),
        (Raw([b"error: denied"]), "gateway", 1),
        (Raw([b"database is down"]), "gateway", 1),
        (Raw([b'{"error": "Unauthorized"}']), "key", 1),
        (Raw([b'[{"error": {"code": 403, "message": "no"}}]']), "forbidden", 1),
        (Raw([b'[{"error": {"code": 404, "message": "no"}}]'], 404), "model", 1),
        (Raw([event({"error": {"code": "no_available_channel"}})]), "temporary", 4),
    ],
)
async def test_each_error_is_told_apart(server, home, answer, kind, attempts):
    home.paths.config_file.write_text("retry_delay = 0.001")
    server.default = answer
    turn = await reply_to(server)
    assert (turn.error.kind, len(server.requests)) == (kind, attempts)
    assert "<" not in str(turn.error)


@pytest.mark.parametrize("ending", [DROP, b"", event({"error": {"message": "overloaded"}})])
async def test_nothing_is_retried_after_output(server, ending):
    turn = await reply_to(server, Raw([delta(content="half"), ending]))
    assert len(server.requests) == 1
    assert turn.error is not None
    assert (turn.replies[0].message.content, turn.replies[0].reply.status) == ("half", "failed")


async def test_retries_back_off_then_use_the_fallback(server, home, monkeypatch):
    monkeypatch.delenv("KIMI_TUI_BASE_URL")
    server.will(error(503), error(429, headers={"Retry-After": "0.05"}))
    with Server() as fallback:
        fallback.will(error(500))
        urls = f'base_url = "{server.url}"\nfallback_url = "{fallback.url}"'
        home.configure(f"[providers.evolink]\n{urls}")
        seen = []
        async with chatting() as chat:
            assert (await say(chat, seen=seen)).error is None
    waits = [(e.retry.seconds, e.retry.fallback) for e in seen if isinstance(e, Retrying)]
    assert waits == [(0.01, False), (0.05, True), (0.04, True)]
    assert (len(server.requests), len(fallback.requests)) == (2, 2)


async def test_an_overridden_address_has_no_fallback(server):
    async with chatting("--base-url", server.url.removesuffix("v1")) as chat:
        assert (chat.spec.provider.base_url, chat.spec.provider.fallback_url) == (server.url, "")


async def test_a_redirect_is_not_followed(server):
    with Server() as elsewhere:
        turn = await reply_to(server, Raw([], 307, {"Location": elsewhere.url}))
        assert (turn.error.kind, elsewhere.seen) == ("redirect", [])


async def test_a_stall_ends_at_the_timeout(server, home):
    home.configure("timeout = 0.3")
    turn = await reply_to(server, Raw([delta(content="so"), HANG]))
    assert (turn.error.kind, turn.replies[0].message.content) == ("stall", "so")


async def test_a_finished_reply_does_not_wait_for_the_server_to_hang_up(server, monkeypatch):
    monkeypatch.setattr(body, "USAGE_WAIT", 0.05)
    turn = await reply_to(server, Raw([delta(content="all"), DONE, HANG]))
    assert (turn.error, turn.replies[0].reply.status) == (None, "complete")


@pytest.mark.parametrize("start", [b"data: ", b'{"a": "'])
async def test_an_endless_event_is_refused(server, start):
    turn = await reply_to(server, Raw(itertools.chain([start], [b"x" * (1 << 20)] * 40)))
    assert turn.error.kind == "oversize"


async def test_an_echoed_key_is_hidden(server):
    server.key = "another-key"
    turn = await reply_to(server)
    assert "[key]" in str(turn.error)
    assert KEY not in str(turn.error)


async def test_an_http_proxy_from_the_environment(server, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        await reply_to(server)
        assert (proxy.seen[0][0], server.seen) == (server.url + "/chat/completions", [])
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        await reply_to(server)
        assert len(server.seen) == 1


async def test_a_socks_proxy_as_desktops_spell_it(server, monkeypatch):
    ports = []

    def pipe(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay(listener):
        with listener.accept()[0] as client:
            client.recv(3)
            client.sendall(b"\x05\x00")
            ports.append(int.from_bytes(client.recv(64)[-2:]))
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            with socket.create_connection(("127.0.0.1", server.server_port)) as upstream:
                threading.Thread(target=pipe, args=(upstream, client), daemon=True).start()
                pipe(client, upstream)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{listener.getsockname()[1]}/")
        assert (await reply_to(server)).error is None
    assert ports == [server.server_port]


async def test_https_trusts_the_systems_certificates_and_no_others(server, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Server(tls=tls) as secure, authority.cert_pem.tempfile() as roots:
        monkeypatch.setenv("KIMI_TUI_BASE_URL", secure.url)
        assert "certificate" in run("ask", "hi", status=1).stderr.lower()
        assert secure.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", roots)
        assert run("ask", "hi").stdout == "Hello there.\n"


async def test_a_compressed_stream(server):
    answer = Raw([gzip.compress(delta(content="packed") + DONE)], 200, {"Content-Encoding": "gzip"})
    assert (await reply_to(server, answer)).replies[0].message.content == "packed"


async def test_a_key_over_plain_http_is_warned_of_before_any_request(server):
    async with chatting("--base-url", "http://lan.invalid") as chat:
        assert "plain http" in chat.workspace.providers.exposure(chat.spec.provider)
    async with chatting() as chat:
        assert chat.workspace.providers.exposure(chat.spec.provider) == ""


_KEYS = "choices delta message content reasoning_content tool_calls index id function name"
_KEYS += " arguments finish_reason usage prompt_tokens error code"
_ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=4)
    ),
)
_DELTAS = st.dictionaries(st.sampled_from(_KEYS.split()), _ANY).map(
    lambda fields: {"choices": [{"delta": fields | {"tool_calls": [fields]}}], "usage": fields}
)


@given(st.lists((_ANY | _DELTAS).map(json.dumps) | st.text(), max_size=4))
def test_any_events_give_a_message_that_can_be_stored(events):
    shown = []
    reply = Assembler(lambda content, _: shown.append(content))
    for data in events:
        with suppress(ApiError):
            reply.feed(data)
        reply.flush()
    message = reply.message()
    assert message.content.startswith("".join(shown))
    assert repr(message).encode() and message.content.encode().decode() == message.content
