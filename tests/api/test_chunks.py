"""Joined chunks must read as the same body, or fail in the same way."""

import itertools
import threading

import h11
import httpx
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.api.chunks import Joiner
from kimi_tui.api.transport import make_transport
from tests.support.driving import until
from tests.support.server import Raw, Server

HEADS = [
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
    b"HTTP/1.1 200 OK\r\nX-Transfer-Encoding: chunked\r\n\r\n",
    b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\ntransfer-encoding:chunked\r\n\r\n",
]
ENDS = [b"0\r\n\r\n", b"0\r\nA: b\r\n\r\n", b"", b"5\r\nab", b"2\r\nabcd\r\n0\r\n\r\n", b"zz\r\n"]
CHUNKS = st.builds(
    lambda content, form: form % (len(content), content),
    st.sampled_from([b"a", b"\r\n", b"1\r\nb\r\n", b"0\r\n\r\n", b"x" * 26]),
    st.sampled_from(
        [b"%x\r\n%s\r\n"] * 4 + [b"%X\r\n%s\r\n", b"%x;a=b\r\n%s\r\n", b"%08x\r\n%s\r\n"]
    ),
)


def parsed(data):
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="GET", target="/", headers=[("Host", "a")]))
    connection.receive_data(data)
    connection.receive_data(b"")
    body = b""
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            body += event.data if isinstance(event, h11.Data) else b""
    except h11.RemoteProtocolError:
        return body, "broken"
    return body, "whole"


@given(
    st.sampled_from(HEADS), st.lists(CHUNKS), st.sampled_from(ENDS), st.sets(st.integers(1, 150))
)
def test_any_framing_cut_anywhere(head, chunks, end, cuts):
    data, joiner = head + b"".join(chunks) + end, Joiner()
    edges = [0, *sorted(cuts), None]
    rewritten = b"".join(joiner.rewrite(data[a:b]) for a, b in itertools.pairwise(edges))
    assert parsed(rewritten + joiner.held) == parsed(data)


def many_chunks(sent):
    yield from [b"ab"] * 500
    sent.set()


async def test_the_transport_joins_chunks_on_a_connection_that_it_reuses():
    with Server(key="") as server:
        async with httpx.AsyncClient(transport=make_transport(server.url)) as http:
            for _ in range(2):
                sent = threading.Event()
                server.other_script["page"].append(Raw(many_chunks(sent)))
                async with http.stream("GET", server.url + "/page") as response:
                    await until(sent.is_set)
                    pieces = [piece async for piece in response.aiter_raw()]
                assert b"".join(pieces) == b"ab" * 500
                assert len(pieces) < 10
