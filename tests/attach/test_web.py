import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kimi_tui.attach import web
from kimi_tui.attach.paths import attach
from kimi_tui.attach.tracking.changes import ChangeTracker
from kimi_tui.core.errors import UsageError
from tests.attach.files import pdf, picture, sent, write
from tests.support.home import run
from tests.support.server import KEY

PAGE = """<html><head><title>标题</title><style>p {}</style></head><body><nav>Menu</nav>
<main><h2>Part</h2><p>See <a href="../b">this</a>.<img alt="A cat" src="data:image/png;base64,AA">
<script>track()</script></p><pre>a\n\n\n\nb</pre></main><footer>Legal</footer></body></html>"""
HTML = {"Content-Type": "text/html"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.seen.append((self.path, str(self.headers)))
        status, headers, body = site.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if body is None:
            site.closing.wait()
        else:
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url = f"http://127.0.0.1:{site.server_port}"
        site.pages, site.seen, site.closing = {}, [], threading.Event()
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.closing.set()
        site.shutdown()


def test_a_page_goes_as_markdown_with_no_key_and_only_when_attached(site, server):
    site.pages["/old"] = (301, {"Location": "/docs/a/"}, b"")
    site.pages["/docs/a/"] = (200, {"Content-Type": "text/html; charset=gbk"}, PAGE.encode("gbk"))
    done = run("ask", "-a", f"{site.url}/old#top", f"and {site.url}/x or @{site.url}/y")
    assert server.messages[0]["content"].startswith(
        f'<file name="{site.url}/old">\n# 标题\n\n## Part\n\nSee [this]({site.url}/docs/b).'
        "[picture: A cat]\n\n```\na\n\n\n\nb\n```\n\n[1 picture left out]\n</file>"
    )
    assert "1 picture left out" in done.stderr
    assert [path for path, _ in site.seen] == ["/old", "/docs/a/"]
    assert KEY not in str(site.seen) and "authorization" not in str(site.seen).lower()


def test_a_local_page_stays_source():
    assert sent(write("a.html", PAGE)) == PAGE


async def test_a_pdf_an_image_and_text_are_known_by_content(site):
    site.pages["/a.pdf"] = (200, HTML, pdf("one", "two"))
    site.pages["/shot"] = (200, {}, picture())
    site.pages["/John_3:16"] = (200, {"Content-Type": "text/plain"}, b"<b>as is</b>")
    assert sent(f"{site.url}/a.pdf:2") == "[Page 2]\ntwo"
    assert attach(f"{site.url}/shot")[0].attachment.media_type == "image/png"
    assert sent(f"{site.url}/John_3:16") == "<b>as is</b>"


def test_a_password_in_the_address_is_used_but_not_kept(site):
    site.pages["/a/"] = (200, HTML, PAGE.encode())
    [upload] = attach(site.url.replace("//", "//me:hunter2@") + "/a/")
    assert "Basic" in site.seen[0][1] and "hunter2" not in repr(upload)


def test_a_page_is_fetched_again_only_when_attached_again(site):
    site.pages["/a"] = (200, {}, b"one")
    [upload] = attach(f"{site.url}/a")
    tracker = ChangeTracker(lambda digest: upload.data)
    site.pages["/a"] = (200, {}, b"two")
    assert (tracker.check([upload.attachment]).uploads, len(site.seen)) == ((), 1)
    changes = tracker.only_differences([upload.attachment], attach(f"{site.url}/a"))
    assert changes.changed == [f"{site.url}/a"]
    assert tracker.check([upload.attachment], changes.uploads).uploads == ()


def test_the_proxy_is_used_and_the_web_cannot_redirect_to_this_machine(site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    site.pages["http://docs.invalid/a"] = (200, {}, b"proxied")
    site.pages["http://docs.invalid/b"] = (302, {"Location": f"{site.url}/private"}, b"")
    assert sent("http://docs.invalid/a") == "proxied"
    with pytest.raises(UsageError, match="not on the web"):
        attach("http://docs.invalid/b")
    assert len(site.seen) == 2


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ((403, HTML, b"No"), "403 Forbidden"),
        ((302, {"Location": "/a"}, b""), "limit of 5 redirects"),
        ((302, {"Location": "file:///a.txt"}, b""), "not on the web"),
        ((200, {"Content-Length": str(1 << 40)}, None), "limit of 1 MB"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(2 << 20))), "limit of 1 MB"),
        ((200, {"Content-Length": "99"}, b"cut"), "Cannot fetch"),
        ((200, HTML, b"<script>draw()</script>"), "without JavaScript"),
        ((200, {}, None), "longer than the limit"),
    ],
    ids=range(8),
)
def test_limits_and_failures(site, monkeypatch, page, reason):
    monkeypatch.setattr(web, "MAX_FILE_BYTES", 1 << 20)
    if "longer" in reason:
        monkeypatch.setattr(web, "MAX_SECONDS", 0.2)
    site.pages["/a"] = page
    with pytest.raises(UsageError, match=reason):
        attach(f"{site.url}/a")


@pytest.mark.parametrize("url", ["http://", "http://[", "http://127.0.0.1:port/"])
def test_a_malformed_address(url):
    with pytest.raises(UsageError, match="Cannot fetch"):
        attach(url)
