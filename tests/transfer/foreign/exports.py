"""Small exports in other programs' forms, and what became of them."""

import base64
import io
import json
from pathlib import Path

from PIL import Image

from kimi_tui.chat import history
from kimi_tui.chat.workspace import Workspace
from kimi_tui.transfer.importer import import_file
from tests.support.rules import check_history

THEN = 1_700_000_000


def png():
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4)).save(buffer, "PNG")
    return buffer.getvalue()


def png_url():
    return f"data:image/png;base64,{base64.b64encode(png()).decode()}"


def entry(parent, role, content, time=None, **fields):
    """A node of a ChatGPT chat."""
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    message = {"author": {"role": role}, "content": content, "create_time": time, **fields}
    return {"parent": parent, "message": message}


def chatgpt_chat(name, *texts, time=THEN):
    mapping = {"0": {"parent": None, "message": None}}
    for number, text in enumerate(texts):
        role = "assistant" if number % 2 else "user"
        mapping[str(number + 1)] = entry(str(number), role, text, time + number)
    head = str(len(texts))
    return {
        "id": name,
        "title": name,
        "create_time": time,
        "current_node": head,
        "mapping": mapping,
    }


def write_lines(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def requests_of(session):
    """The messages that each branch would send, which the service must accept."""
    tree, read_blob, requests = session.tree, Workspace().library.blobs.get, {}
    for node in tree.nodes.values():
        if node.role != "summary" and not tree.children(node.id):
            path = tree.path(node.id)
            system, summary = session.settings.system, tree.summary_for(path)
            requests[node.id] = history.request_messages(path, summary, system, read_blob)
            check_history([*requests[node.id], {"role": "user", "content": "next"}])
    return requests


def bring(source, tally=None):
    """Import a path, or a document as JSON. Gives the new sessions and what was lost."""
    if not isinstance(source, str | Path):
        Path("in.json").write_text(json.dumps(source))
        source = "in.json"
    workspace = Workspace()
    ids, lost = import_file(workspace, Path(source), tally)
    sessions = list(map(workspace.library.peek, ids))
    for session in sessions:
        assert session.damaged_lines == [] and requests_of(session)
    return sessions, lost


def texts(session):
    return [node.message.content for node in session.tree.branch()]


def sent(session):
    return requests_of(session)[session.tree.head]
