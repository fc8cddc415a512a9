"""Phrases, shared by the importers, that name content which could not be imported."""

from kimi_tui.core.language import phrase
from kimi_tui.core.text import one_line


def lost_role(role: str) -> str:
    return phrase('messages with the role "{role}"', role=one_line(role, 50))


def lost_part(kind: str) -> str:
    return phrase('content parts of type "{kind}"', kind=one_line(kind, 50))
