"""A loopback server, in its own process, that sends four characters an event.

Each event is an HTTP chunk of its own, as a real service's are.
"""

import json
import multiprocessing
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

MODEL = "kimi-k3.1-pro"
RATE = 200


class Reply(NamedTuple):
    """`reasoning` and `burst` are sent at once, and then `paced` at `rate` events a second."""

    reasoning: str = ""
    burst: str = ""
    paced: str = ""
    rate: int = RATE


class Traffic:
    """What the server's process tells ours. The clock is the machine's monotonic one."""

    def __init__(self):
        self.running = multiprocessing.Value("i", 0)
        self.last_ended_at = multiprocessing.Value("d", 0.0)

    @contextmanager
    def counted(self):
        with self.running.get_lock():
            self.running.value += 1
        try:
            yield
        finally:
            self.last_ended_at.value = time.monotonic()
            with self.running.get_lock():
                self.running.value -= 1


def _chunk(data: str) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data.encode()), data.encode())


def _event(delta: dict, finish: str | None = None, **more) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    return _chunk(f"data: {json.dumps(head | {'choices': [choice]} | more)}\n\n")


def _events(field: str, text: str) -> list[bytes]:
    return [_event({field: text[at : at + 4]}) for at in range(0, len(text), 4)]


def _serve(reply: Reply, traffic: Traffic, pipe) -> None:
    burst = b"".join(
        _events("reasoning_content", reply.reasoning) + _events("content", reply.burst)
    )
    paced = _events("content", reply.paced)
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    ending = _event({}, "stop", usage=usage) + _chunk("data: [DONE]\n\n") + b"0\r\n\r\n"

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, *_):
            pass

        def do_GET(self):
            body = json.dumps({"object": "list", "data": [{"id": MODEL}], "models": []}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if not self.path.endswith("/chat/completions"):
                return self.do_GET()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            with suppress(OSError), traffic.counted():
                self.wfile.write(_event({"role": "assistant", "content": ""}) + burst)
                start = time.monotonic()
                for number, event in enumerate(paced):
                    time.sleep(max(0, start + number / reply.rate - time.monotonic()))
                    self.wfile.write(event)
                self.wfile.write(ending)
            return None

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    pipe.send(server.server_port)
    server.serve_forever()


@contextmanager
def serving(reply: Reply, traffic: Traffic | None = None):
    ours, theirs = multiprocessing.Pipe()
    arguments = reply, traffic or Traffic(), theirs
    process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
    process.start()
    try:
        yield f"http://127.0.0.1:{ours.recv()}/v1"
    finally:
        process.kill()
        process.join()
