"""Links that need more than CommonMark: bare addresses, references and footnotes."""

import re
from collections.abc import Mapping

from kimi_tui.render.model import References

_LABEL = r"[^][\n]{1,100}"
DEFINITION = re.compile(rf" *\[(?!\^)({_LABEL})\]: +<?((?:https?://|mailto:)[^\s<>]+)")
REFERENCE = re.compile(rf"\[({_LABEL})\](?:\[({_LABEL}|)\])?")
FOOTNOTE = re.compile(r"\[(\^[\w-]{1,30})\]")
_BRACKETED = re.compile(rf"\[({_LABEL})\]")
_FULL_REFERENCE = re.compile(rf"(?<![A-Za-z0-9_\])])\[[^\W\d][^][\n]+\]\[({_LABEL})\]")
_CODE = re.compile(r"`[^`]*`")

# Letters of any script, and the ASCII that an address may hold. Other punctuation ends it.
_ADDRESS = re.compile(r"https?://(?:\w|[!#-&(-;=?-\[\]~]|'(?=\w))+")
_CJK_RUN = re.compile(r"[^\x00-\u2e7f]+")
_MORE_PATH = re.compile(r"[/_?#(]|\.[a-z]|&\w+=")
_ARTICLE = re.compile(r"/(?:wiki|item)/[^/]*$|[?&]\w+=[^&]*$")


def key(label: str) -> str:
    return " ".join(label.lower().split())


def used(text: str, definitions: Mapping[str, str]) -> References:
    """The definitions that a text refers to."""
    labels = dict.fromkeys(map(key, _BRACKETED.findall(text)))
    return tuple((label, definitions[label]) for label in labels if label in definitions)


def awaited(text: str) -> set[str]:
    """The labels in a text that are plainly meant to be defined somewhere."""
    text = _CODE.sub("", text)
    return set(map(key, FOOTNOTE.findall(text) + _FULL_REFERENCE.findall(text)))


def address_at(text: str, start: int, end: int) -> str:
    """The web address that starts at this offset, without the sentence round it."""
    match = _ADDRESS.match(text, start, end)
    if match is None:
        return ""
    address = _balanced(_before_cjk_prose(match[0].split("**")[0]))
    address = address.rstrip(".,:;!?*~")
    if text[start - 1 : start] == "_":
        address = address.removesuffix("_")
    return "" if address.endswith("://") or "://" not in address else address


def _before_cjk_prose(address: str) -> str:
    """Cut an address where the CJK prose after it starts.

    Chinese puts no space after an address, but an address may also have Chinese in its path.
    """
    for run in _CJK_RUN.finditer(address):
        before = address[: run.start()]
        in_path = before.count("/") > 2 or "?" in before
        starts_a_part = before[-1] in "/=#_-(+"
        goes_on = _MORE_PATH.match(address, run.end())
        if not (in_path and (starts_a_part or goes_on or _ARTICLE.search(before))):
            return before
    return address


def _balanced(address: str) -> str:
    """The address up to the first bracket that has no partner in it."""
    opened: list[int] = []
    for position, character in enumerate(address):
        if character in "([":
            opened.append(position)
        elif character in ")]":
            if not opened:
                return address[:position]
            opened.pop()
    return address[: opened[0]] if opened else address
