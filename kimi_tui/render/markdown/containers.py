"""The prefixes of lines: quotes, alerts, list items, footnotes and <details>."""

import re

from kimi_tui.render.model import Container

MAX_DEPTH = 12
BAR = "▎ "
ALERTS = {
    "note": "accent",
    "tip": "success",
    "important": "keyword",
    "warning": "warning",
    "caution": "error",
}
Stack = tuple[Container, ...]

RULE = re.compile(r" {0,3}([-*_])[ \t]*(?:\1[ \t]*){2,}+$")
SCHEDULE = re.compile(r" *\* (?:[\d*/,-]+ ){3}[\d*/,-]+(?: *$| +[^*\s]*[/ ])")  # from a crontab
_QUOTE = re.compile(r" {0,3}>[ \t]?")
_NO_QUOTE = re.compile(r" *>(?:>> |=|\d)")  # Python's prompt, and comparisons
_ALERT = re.compile(rf"\[!({'|'.join(ALERTS)})\] *", re.IGNORECASE)
_ITEM = re.compile(r"( {0,3})([-+*]|([0-9]{1,9})[.)])(?:( {1,4})(?! )|[ \t]|$)")
_TASK = re.compile(r"\[([ xX])\] ")
_FOOTNOTE = re.compile(r" {0,3}\[\^(?!(?:\w-\w)+_?\])([\w-]{1,30})\]:[ \t]*")  # not [^a-z]
DETAILS = re.compile(r"\s*<details(?: open\S*)?>\s*(?=$|<summary>)", re.IGNORECASE)


def blank(container: Container) -> str:
    """The prefix that is drawn before each of a container's rows after the first."""
    return BAR if container.kind == "quote" else " " * len(container.marker)


def dedent(text: str, columns: int) -> tuple[str, int]:
    """Remove up to `columns` of indentation. Returns the rest, and how many were missing."""
    position = 0
    while columns > 0 and position < len(text) and text[position] in " \t":
        columns -= 4 if text[position] == "\t" else 1
        position += 1
    return " " * -columns + text[position:], max(columns, 0)


def enter(stack: Stack, text: str) -> tuple[str, int]:
    """Strip the open containers' prefixes. Returns the rest, and how many containers matched."""
    for depth, container in enumerate(stack):
        if container.kind == "quote":
            match = _QUOTE.match(text)
            if match is None:
                return text, depth
            text = text[match.end() :]
        else:
            inner, missing = dedent(text, container.indent)
            if missing and inner:
                return text, depth
            text = inner
    return text, len(stack)


def starts_item(text: str) -> bool:
    return bool(_ITEM.match(text))


def openers(text: str, stack: Stack, depth: int, *, in_paragraph: bool) -> tuple[str, Stack]:
    """The line without the markers of the containers that it opens, and those containers."""
    new: Stack = ()
    while depth + len(new) < MAX_DEPTH and not (RULE.match(text) or SCHEDULE.match(text)):
        if (match := _QUOTE.match(text)) and not _NO_QUOTE.match(text):
            if alert := _ALERT.match(text, match.end()):
                return text[alert.end() :], (*new, Container("quote", 0, BAR, alert[1].lower()))
            container = Container("quote", 0, BAR)
        elif match := _ITEM.match(text):
            # "1984. It was" in the middle of a paragraph starts no list.
            if in_paragraph and not new and (len(match[2]) > 3 or match.end() == len(text)):
                break
            sibling = stack[depth] if not new and depth < len(stack) else None
            container = _item(match, stack[:depth] + new, sibling)
            if task := _TASK.match(text, match.end()):
                box = "☐ " if task[1] == " " else "☑ "
                container = container._replace(marker=container.marker + box if match[3] else box)
                match = task
        elif match := _FOOTNOTE.match(text):
            container = Container("footnote", 4, f"[{match[1]}] ", match[1])
        elif match := DETAILS.match(text):
            container = Container("details", 0, "▾ ")
        else:
            break
        new += (container,)
        text = text[match.end() :]
    return text, new


def _item(match: re.Match[str], outer: Stack, sibling: Container | None) -> Container:
    indent = match.end(2) + len(match[4] or " ")
    if match[3] is None:
        level = sum(container.kind == "item" and container.written < 0 for container in outer)
        bullet = "+" if match[2] == "+" else "•◦▪"[level % 3]  # a plus may be a sum's or a diff's
        return Container("item", indent, f"{bullet} ")
    written = shown = int(match[3])
    digits = match[3]
    if sibling and sibling.written == written == 1:
        shown = sibling.shown + 1  # a list written as 1. 1. 1.
        digits = str(shown)
    return Container("item", indent, f"{digits}{match[2][-1]} ", "", written, shown)
