"""The sources that messages brought: their attachments, and the results of tools."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kimi_tui.attach.bundles import DELETED, DIFF, blocks_in, file_spans
from kimi_tui.attach.tracking.diffs import patched
from kimi_tui.chat.history import ReadBlob, results_of
from kimi_tui.core.attachments import Attachment, Upload
from kimi_tui.core.language import phrase
from kimi_tui.core.messages import Node, ToolCall
from kimi_tui.core.text import is_web_link, parse_json
from kimi_tui.core.threads import checkpoint
from kimi_tui.core.tokens import estimate_tokens
from kimi_tui.sources.source import Source
from kimi_tui.tools.excerpts import excerpts_in
from kimi_tui.tools.search import FETCH_NAME, SEARCH_NAMES

COPY_MISSING = phrase("The stored copy of this attachment is missing.")
_SENT_AS_IMAGE = phrase("This was sent as an image, so there is no text to show.")
_SELECTION = re.compile(r"(?::(?:images|figures|hidden)|:(?P<first>\d{1,9})(?:-\d{0,9})?)+\Z")


class Collector:
    """Gathers a branch's sources, and caches each message's so that their indexes are reused."""

    def __init__(self, read_blob: ReadBlob) -> None:
        self._read_blob = read_blob
        self._of_node: dict[str, list[Source]] = {}

    def sources(self, path: Sequence[Node]) -> list[Source]:
        """The sources that the messages on a path brought, oldest first. This blocks."""
        found: list[Source] = []
        calls: dict[str, ToolCall] = {}
        for position, node in enumerate(path):
            if node.message.tool_calls:
                results = results_of(path, position).items()
                calls = {result.id: node.message.tool_calls[index] for index, result in results}
            if node.id not in self._of_node and (node.attachments or node.role == "tool"):
                checkpoint()
                self._of_node[node.id] = [
                    *_of_result(node, calls.get(node.id)),
                    *_of_attachments(node.attachments, node.id, self._read_blob, found),
                ]
            found += self._of_node.get(node.id, ())
        return found


def of_uploads(uploads: Sequence[Upload]) -> list[Source]:
    """The sources that a draft would send. A change to a file is shown as its diff."""
    blobs = {upload.attachment.sha256: upload.data for upload in uploads}
    attachments = [upload.attachment for upload in uploads]
    stopped = {name for attachment in attachments for name in attachment.stopped_files}
    return [s for s in _of_attachments(attachments, "", blobs.get, ()) if s.block not in stopped]


def _of_attachments(
    attachments: Sequence[Attachment], node: str, read_blob: ReadBlob, earlier: Iterable[Source]
) -> Iterator[Source]:
    for span in file_spans(attachments):
        first = attachments[span.start]
        data = None if first.kind == "image" else read_blob(first.sha256)
        if data is None:
            is_image = first.kind == "image"
            text = _SENT_AS_IMAGE if is_image else COPY_MISSING
            sources = [replace(_file(first, first.name, ""), remark=text)]
        elif first.kind == "folder":
            sources = list(_of_bundle(first, data, earlier))
        else:
            sources = [_file(first, first.name, data.decode(errors="replace"))]
        for source in sources:
            source.node, source.attachment = node, span.start
            if not source.block:
                source.stored_tokens = sum(part.tokens for part in attachments[span])
            yield source


def _of_bundle(bundle: Attachment, data: bytes, earlier: Iterable[Source]) -> Iterator[Source]:
    """A source for each file in a bundle.

    A diff is applied to the file's earlier version, so that line numbers match the file on disk.
    """
    for block in blocks_in(bundle, data):
        source = _file(bundle, block.name, block.text)
        source.block = block.name
        if block.tag == DIFF and (old := [s for s in earlier if s.identity == source.identity]):
            source.text = patched(old[-1].text, block.text)
            source.stored_tokens = estimate_tokens(block.text)
        if block.tag != DELETED:
            yield source


def _file(attachment: Attachment, name: str, text: str) -> Source:
    source = Source(name, text)
    is_address = is_web_link(name)
    may_be_a_port = is_address and "pdf" not in name.lower()
    if attachment.kind != "paste" and not may_be_a_port and (selection := _SELECTION.search(name)):
        source.name, source.excerpt = name[: selection.start()], bool(selection["first"])
        source.first_number = int(selection["first"] or 1)
    if is_address:
        source.original = _SELECTION.sub("", attachment.source) or source.name
    elif attachment.origin and attachment.origin.path:
        source.original = attachment.origin.path + source.name
    return source


def _of_result(node: Node, call: ToolCall | None) -> Iterator[Source]:
    if call is None or node.tool_failed:
        return
    name, content = call.function.name, node.message.content
    address = str((call.parsed_arguments() or {}).get("url", "")).strip()
    if excerpts := excerpts_in(name, content):
        for part in excerpts:
            yield Source(part.name, part.text, node=node.id, first_number=part.first, excerpt=True)
    elif name in SEARCH_NAMES and content == call.function.arguments:
        return  # the service searched by itself, and what it found is not known here
    elif name in SEARCH_NAMES and (pages := _web_pages(content)):
        yield from (Source(url, text, url, node.id) for url, text in pages)
    elif name == FETCH_NAME and is_web_link(address):
        yield Source(address, content, address, node.id)
    else:
        yield Source(name, _readable(content), node=node.id)


def _web_pages(result: str) -> list[tuple[str, str]]:
    fields = ("title", "snippet", "excerpts")
    try:
        return [
            (page["url"], "\n\n".join(str(page[field]) for field in fields if field in page))
            for page in parse_json(result)["search_results"]
            if is_web_link(page["url"])
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []


def _readable(result: str) -> str:
    """A JSON result with its strings unescaped, since that is how a model quotes them."""
    if not result.startswith(("{", "[")) or "\\" not in result:
        return result
    try:
        text = json.dumps(parse_json(result), indent=1, ensure_ascii=False)
    except ValueError:
        return result
    escapes = {"n": "\n", "t": "\t", "r": "", '"': '"', "\\": "\\"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[0]), text)
