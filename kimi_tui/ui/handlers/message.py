"""Actions on the selected message or, with none selected, on the last one that fits."""

from kimi_tui.chat.chat import Chat
from kimi_tui.core import figures
from kimi_tui.core.attachments import Prompt, Upload
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.render.viewport import Position
from kimi_tui.ui.entries import Fold, MessageEntry
from kimi_tui.ui.handlers.writing import copy_text
from kimi_tui.ui.screen import ChatScreen


def _target(screen: ChatScreen) -> MessageEntry:
    transcript = screen.transcript
    entry = transcript.selected or next(reversed(transcript.messages.values()), None)
    if entry is None:
        raise KimiError("There are no messages yet.")
    return entry


def _prompt(screen: ChatScreen) -> Node:
    screen.turns.check_idle()
    screen.chat.check_writable()
    if (prompt := screen.chat.prompt_of(_target(screen).node)) is None:
        raise KimiError("This message follows no prompt.")
    return prompt


async def copy(screen: ChatScreen) -> None:
    entry = _target(screen)
    if not (text := entry.body.text if entry.live else entry.node.message.content):
        raise KimiError("This message has no text to copy.")
    await copy_text(screen, text)


async def copy_code(screen: ChatScreen, number: str) -> None:
    from kimi_tui.render.document import Document
    from kimi_tui.ui.dialogs.picker import Picker

    entry = _target(screen)
    blocks = (
        entry.body if entry.node.role == "assistant" else Document(entry.body.text)
    ).code_blocks()
    if not blocks:
        raise KimiError("This message has no code block.")
    options = [
        (
            str(n),
            f"{n}  {one_line(code, 40)}",
            f"{language} {figures.plural(code.count(chr(10)) + 1, 'line')}",
        )
        for n, (language, code) in enumerate(blocks, 1)
    ]
    if number and number not in (option[0] for option in options):
        raise UsageError(f"Give a number from 1 to {len(blocks)}.")
    if chosen := number or (
        "1" if len(blocks) == 1 else await Picker("Copy code", options).ask(screen)
    ):
        await copy_text(screen, blocks[int(chosen) - 1][1])


def _uploads(chat: Chat, node: Node) -> tuple[Upload, ...]:
    read = chat.workspace.library.blobs.get
    kept = (a for a in node.attachments if not node.dropped(a))
    return tuple(Upload(a, data) for a in kept if (data := read(a.sha256)) is not None)


def edit(screen: ChatScreen) -> None:
    node, drafting = _prompt(screen), screen.drafting
    prompt = Prompt(node.message.content, _uploads(screen.chat, node))
    (drafting.put if drafting.editing else drafting.set_aside)(prompt)
    drafting.editing = node
    screen.transcript.select(None)
    screen.changed()


def regenerate(screen: ChatScreen) -> None:
    screen.turns.ask_after(_prompt(screen))


def fork(screen: ChatScreen) -> None:
    screen.turns.check_idle()
    unsent = screen.drafting.take() if screen.chat.session.read_only else None
    screen.open_chat(screen.chat.fork(_target(screen).node))
    if unsent:
        screen.drafting.put(unsent)
    screen.flash("This is a new session. The original is unchanged.")


def _switch(screen: ChatScreen, step: int) -> None:
    screen.turns.check_idle()
    chat, transcript = screen.chat, screen.transcript
    lineage = chat.tree.ancestry(_target(screen).node.id)
    # From a later round or from the reply, the nearest choice in the same turn.
    for node in lineage:
        if len(chat.versions(node)) > 1 or node.role == "user":
            break
    versions = [version for version in chat.versions(node) if version.role != "tool"]
    if len(versions) < 2 or node not in versions:
        raise KimiError("This message has no other version. Edit or regenerate to make one.")
    other = versions[(versions.index(node) + step) % len(versions)]
    item = transcript.entries.index(transcript.messages[node.id])
    transcript.view.viewport.hold()
    if (anchor := transcript.view.viewport.anchor) and anchor.item >= item:
        transcript.view.viewport.anchor = Position(item)
    was_selected = transcript.selected is not None
    screen.switch_to(other)
    transcript.select(transcript.messages[other.id] if was_selected else None)


def previous_version(screen: ChatScreen) -> None:
    _switch(screen, -1)


def next_version(screen: ChatScreen) -> None:
    _switch(screen, 1)


def unfold(screen: ChatScreen) -> None:
    transcript = screen.transcript
    node = transcript.selected.node if transcript.selected else None
    folds = [entry for entry in transcript.entries if isinstance(entry, Fold)]
    if node:
        folds = [fold for fold in folds if node.id in (fold.node.id, fold.node.parent)]
    elif folds:
        folds = [fold for fold in folds if fold.node is folds[-1].node]
    if not folds:
        raise KimiError("There is no tool call, attachment or summary here to open.")
    transcript.toggle(folds)
