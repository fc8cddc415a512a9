"""Sessions to measure with, written as the program writes them, checkpoints included."""

import time
from pathlib import Path

from benchmarks import texts
from benchmarks.server import MODEL
from kimi_tui.core.messages import Message, Node, Prefix, Reply
from kimi_tui.core.settings import Settings
from kimi_tui.core.usage import Usage
from kimi_tui.store.library import Library
from kimi_tui.store.records import Delta, SettingsChange

LAST_WORD = "FINISHED"
_CHECKPOINT_CHARS = 120  # half a second at 60 tokens a second
_PREFIX = Prefix("evolink", MODEL, "max")
_THOUGHTS = [texts.prose(400, seed) for seed in range(101)]
_ANSWERS = [texts.markdown(540, seed) for seed in range(103)]


def write_chat(data: Path, turns: int, start: int = 0) -> None:
    """Each turn is about 1,000 tokens."""
    session = Library(data / "kimi-tui").new()
    records = [SettingsChange(Settings("evolink", MODEL))]
    parent = None
    # Chats of any length end alike, so that the same rows are in view.
    for number in range(start - turns + 1, start + 1):
        asked, answered = f"{session.id}u{number}", f"{session.id}a{number}"
        thought = _THOUGHTS[number % len(_THOUGHTS)]
        answer = f"{_ANSWERS[number % len(_ANSWERS)]}\n\n{LAST_WORD}"
        usage = Usage(min(1000 * (number - start + turns), 800_000), 1000, reasoning=400)
        blank, whole = Message("assistant", "", ""), Message("assistant", answer, thought)
        records += [
            Node(asked, parent, time.time(), Message("user", f"Question {number}?")),
            Node(answered, asked, time.time(), blank, reply=Reply("interrupted", _PREFIX)),
        ]
        for field, text in (("reasoning_content", thought), ("content", answer)):
            records += [
                Delta(answered, **{field: text[at : at + _CHECKPOINT_CHARS]}, usage=usage, cost=0.1)
                for at in range(0, len(text), _CHECKPOINT_CHARS)
            ]
        reply = Reply("complete", _PREFIX, usage=usage, cost=0.1, finish_reason="stop")
        records.append(Node(answered, asked, time.time(), whole, reply=reply))
        parent = answered
    session.write(*records)
    session.close()


def write_many(data: Path, count: int) -> None:
    """About 40 KB each."""
    for number in range(count):
        write_chat(data, 2 + (number % 3 == 0), number)
