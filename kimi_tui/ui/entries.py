"""How each part of a conversation looks. An entry makes its blocks only when they are wanted."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property

from kimi_tui.attach.paths import describe
from kimi_tui.chat.endings import shortfall
from kimi_tui.chat.history import NO_TEXT
from kimi_tui.core import figures
from kimi_tui.core.attachments import Attachment
from kimi_tui.core.catalog import short_name
from kimi_tui.core.messages import Node, ToolCall
from kimi_tui.core.schema import bare_json
from kimi_tui.core.text import one_line, parse_json
from kimi_tui.core.usage import estimate_tokens
from kimi_tui.render.document import Document
from kimi_tui.render.model import Block, Span, line
from kimi_tui.render.viewport import Blocks
from kimi_tui.tools.search import SEARCH_NAMES, sources

USER_BAR = "▌ "
_CALL_STATES = {
    "asking": ("? ", "warning", "waiting for approval"),
    "waiting": ("… ", "muted", "waiting"),
    "running": ("… ", "accent", "running"),
    "done": ("✓ ", "success", "done"),
    "failed": ("✗ ", "error", "failed"),
    "lost": ("✗ ", "warning", "no result"),
    "half": ("⊘ ", "warning", "cut off, not sent"),
}


class Indented:
    def __init__(self, document: Document, prefix: str) -> None:
        self.document = document
        self._prefix = prefix

    def __len__(self) -> int:
        return len(self.document)

    def __getitem__(self, index: int) -> Block:
        block = self.document[index]
        return block._replace(first=self._prefix + block.first, rest=self._prefix + block.rest)


class Entry:
    """`node` is the message that a click here selects."""

    is_open = False

    def __init__(self, node: Node) -> None:
        self.node = node
        self._parts: list[Blocks] | None = None

    def stale(self) -> None:
        self._parts = None

    def build(self) -> list[Blocks]:
        raise NotImplementedError

    def searchable(self) -> list[Document]:
        return []

    def _built(self) -> list[Blocks]:
        if self._parts is None:
            self._parts = self.build()
        return self._parts

    def __bool__(self) -> bool:
        return True  # even with no blocks yet, and without building them

    def __len__(self) -> int:
        return sum(map(len, self._built()))

    def __getitem__(self, index: int) -> Block:
        for part in self._built():
            if index < len(part):
                return part[index]
            index -= len(part)
        raise IndexError(index)

    def start_of(self, document: Document) -> int:
        start = 0
        for part in self._built():
            if part is document or (isinstance(part, Indented) and part.document is document):
                break
            start += len(part)
        return start


class MessageEntry(Entry):
    """`thinking` is the reasoning's seconds and tokens so far, while the reply is arriving."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.turn = 0
        self.leads = True
        self.versions = (1, 1)
        self.unsent = ""
        self.is_last = self.live = False
        self.thinking = (0.0, 0.0)

    @cached_property
    def body(self) -> Document:
        node = self.node
        if node.role != "assistant":
            return Document(node.message.content, "plain")
        if node.reply and node.reply.structured:
            return Document(bare_json(node.message.content), "json")
        return Document(node.message.content)

    @cached_property
    def reasoning(self) -> Document:
        return Document(self.node.message.reasoning_content or "")

    def searchable(self) -> list[Document]:
        return [self.reasoning, self.body]

    @property
    def refused(self) -> bool:
        return self.unsent not in ("", NO_TEXT)

    def finish(self) -> None:
        self.live = False
        if self.node.reply and self.node.reply.structured:
            vars(self).pop("body", None)

    def thought(self) -> list[str]:
        """How long the reasoning took, if that is known, and its size."""
        reply = self.node.reply
        seconds, tokens = self.thinking
        if not self.live:
            seconds = reply.thinking_seconds if reply else 0
            tokens = (reply and reply.usage.reasoning) or estimate_tokens(self.reasoning.text)
        took = [figures.duration(max(1, seconds))] if seconds else []
        return [*took, f"{figures.tokens(tokens)} tokens"]

    def build(self) -> list[Blocks]:
        head = list(self._head())
        if self.node.role == "assistant":
            return [head, self.body, list(self._notes())]
        return [head, Indented(self.body, USER_BAR), list(self._notes())]

    def _head(self) -> Iterator[Block]:
        node = self.node
        extras = []
        if self.versions[1] > 1:
            extras += [
                Span("   ‹ ", "accent", "previous_version"),
                Span("{}/{}".format(*self.versions), "muted"),
                Span(" › ", "accent", "next_version"),
            ]
        if self.unsent and not self.live:
            extras.append(Span(f"  ⊘ not sent: {self.unsent}", "warning"))
        if node.role != "assistant":
            name = Span("You" if node.role == "user" else "System", "accent bold")
            yield line(name, *extras, first=USER_BAR, gap=True)
            return
        if self.leads or extras:
            prefix = node.reply.prefix if node.reply else None
            facts = [short_name(prefix.model), prefix.effort] if prefix else []
            facts += ["scripted demo"] if prefix and prefix.provider == "demo" else []
            detail = one_line("".join(f" · {fact}" for fact in facts if fact))
            name = Span("Kimi" if not prefix or "kimi" in prefix.model else "Assistant", "bold")
            yield line(name, Span(f" {detail}", "muted"), *extras, gap=True)
        if not self.reasoning.empty:
            facts = self.thought()
            thought = " · ".join(facts)
            if self.live and self.body.empty:
                text = Span(f"▸ Thinking… {thought}", "accent", "reasoning")
            else:
                lead = "for" if len(facts) > 1 else "·"
                text = Span(f"▸ Thought {lead} {thought}", "muted", "reasoning")
            yield line(text, gap=not (self.leads or extras))
            if not self.body.empty:
                yield line()

    def _notes(self) -> Iterator[Block]:
        reply = self.node.reply
        if reply is None or self.live:
            return
        if note := shortfall(self.node):
            if self.is_last and not self.refused:
                has_text = bool(self.node.message.content.strip())
                note += " /continue goes on from here;" if has_text else ""
                if reply.finish_reason == "length":
                    note += " a" if has_text else " A"
                    note += " higher /max-tokens or a lower /effort leaves more room for /retry."
                else:
                    note += " /retry asks again."
            yield line(Span(f"■ {note}", "warning"), gap=not self.body.empty)
        elif reply.problem:
            yield line(Span(f"✗ {reply.problem}", "error"), gap=True)


class Fold(Entry):
    """One line that opens."""

    prefix = ""
    gap = False

    def title(self) -> list[Span]:
        raise NotImplementedError

    def contents(self) -> list[Document]:
        raise NotImplementedError

    def searchable(self) -> list[Document]:
        return self.contents()

    def build(self) -> list[Blocks]:
        spans = [Span("▾ " if self.is_open else "▸ ", "muted"), *self.title()]
        title = line(*(s._replace(action="fold") for s in spans), first=self.prefix, gap=self.gap)
        inside = self.contents() if self.is_open else []
        return [[title], *(Indented(document, self.prefix + "  ") for document in inside)]


def pretty_arguments(call: ToolCall) -> str:
    try:
        return json.dumps(parse_json(call.function.arguments), indent=2, ensure_ascii=False)
    except ValueError:
        return call.function.arguments


class CallEntry(Fold):
    def __init__(self, node: Node, call: ToolCall) -> None:
        super().__init__(node)
        self.call = call
        self.state = "waiting"
        self.result: Node | None = None

    @cached_property
    def _arguments(self) -> Document:
        return Document(pretty_arguments(self.call), "json")

    @cached_property
    def _output(self) -> Document:
        return Document(self.result.message.content if self.result else "", "plain")

    def contents(self) -> list[Document]:
        return [self._arguments, self._output] if self.result else [self._arguments]

    def title(self) -> list[Span]:
        sign, role, state = _CALL_STATES[self.state]
        name, detail = self.call.function.name, self.call.function.arguments
        if name in SEARCH_NAMES:
            name = "Searched the web" if self.state == "done" else "Web search"
            detail = str((self.call.parsed_arguments() or {}).get("query", ""))
        spans = [Span(one_line(name, 60)), Span(f"  {one_line(detail, 36)}".rstrip(), "muted")]
        return [*spans, Span(f"  {sign}{state}", role)]

    def build(self) -> list[Blocks]:
        searched = self.result and self.call.function.name in SEARCH_NAMES
        pages = sources(self.result.message.content) if self.result and searched else []
        listed = [
            line(
                Span(f"{one_line(title, 70)} ", "muted"),
                Span(url, "link", f"open {url}"),
                first="  ",
            )
            for title, url in pages
        ]
        parts = super().build()
        if self.is_open and self.result:
            parts.insert(-1, [line(Span("result", "muted italic"), first="  ")])
        return [*parts, listed]


class AttachmentEntry(Fold):
    prefix = USER_BAR

    def __init__(
        self, node: Node, attachment: Attachment, read: Callable[[str], bytes | None]
    ) -> None:
        super().__init__(node)
        self.attachment = attachment
        self._read = read

    @cached_property
    def _text(self) -> Document:
        if self.attachment.kind == "image":
            return Document(f"An image ({self.attachment.media_type}).", "plain")
        data = self._read(self.attachment.sha256)
        missing = "The stored copy is missing, and is not sent."
        return Document(missing if data is None else data.decode(errors="replace"), "plain")

    def contents(self) -> list[Document]:
        return [self._text]

    def searchable(self) -> list[Document]:
        return self.contents() if self.attachment.kind == "paste" else []

    def title(self) -> list[Span]:
        dropped = self.node.dropped(self.attachment)
        note = Span("  ⊘ not sent: dropped" * dropped, "warning")
        return [Span(describe(self.attachment), "muted"), note]


class TextFold(Fold):
    """A summary, or a tool's result that answers no call."""

    gap = True

    def __init__(self, node: Node, label: str, text: str, mode: str) -> None:
        super().__init__(node)
        self._label = label
        self._text = Document(text, mode)

    def title(self) -> list[Span]:
        return [Span(self._label, "warning")]

    def contents(self) -> list[Document]:
        return [self._text]
