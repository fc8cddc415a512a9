"""What other programs keep out of the main line of a chat: older files, media and markers."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.errors import UsageError
from tests.transfer.foreign.exports import (
    bring,
    chatgpt_chat,
    entry,
    png,
    requests_of,
    sent,
    texts,
    write_lines,
)
from tests.transfer.foreign.test_readers import IMAGE_PART, KIMI_CODE, prompt, reply

LEAD = "<system>Previous context has been compacted. Here is the compaction output:</system>"


def turns(*numbers):
    return [
        {"role": role, "content": f"{letter}{number}"}
        for number in numbers
        for role, letter in (("user", "q"), ("assistant", "a"))
    ]


def summary(gist):
    return {"role": "user", "content": [{"type": "text", "text": text} for text in (LEAD, gist)]}


def kimi_cli(*contexts):
    """Write a session's contexts from the oldest to the current one."""
    for number, context in enumerate(contexts, 1):
        name = "context" if number == len(contexts) else f"context_{number}"
        write_lines(f"s/{name}.jsonl", [{"role": "_system_prompt", "content": "Help."}, *context])
    write_lines("s/state.json", [{"custom_title": "Long"}])


def last_lines(session):
    return [message["content"].split("\n")[-1] for message in sent(session)[1:]]


@pytest.mark.parametrize("source", ["s", "s/context.jsonl", "s.zip"])
def test_kimi_cli_keeps_what_came_before_each_compaction(source):
    kimi_cli(turns(0, 1), *([summary(f"要点{n}"), *turns(n, n + 1)] for n in range(1, 12)))
    shutil.make_archive("s", "zip", "s")
    [session], lost = bring(source)
    assert texts(session) == [message["content"] for message in turns(*range(13))]
    assert (last_lines(session), lost) == (["要点11", "q11", "a11", "q12", "a12"], [])


@pytest.mark.parametrize(
    ("later", "branch", "next_request"),
    [
        ([summary("gist"), *turns(2, 2)], turns(1, 2, 2), ["gist", "q2", "a2", "q2", "a2"]),
        (turns(3), turns(3), ["q3", "a3"]),
        (turns(1, 3), turns(1, 3), ["q1", "a1", "q3", "a3"]),
        ([], turns(1, 2), ["q1", "a1", "q2", "a2"]),
    ],
    ids=["compacted", "cleared", "rewound", "cleared and left"],
)
def test_kimi_cli_stays_one_session_when_its_context_moves(later, branch, next_request):
    kimi_cli(turns(1, 2))
    [first], _ = bring("s")
    kimi_cli(turns(1, 2), later)
    assert bring("s") == ([], [])
    session = Workspace().library.peek(first.id)
    assert texts(session) == [message["content"] for message in branch]
    assert last_lines(session) == next_request
    assert first.tree.nodes.keys() <= session.tree.nodes.keys()


def test_kimi_cli_compacted_in_the_middle_of_a_tool_round():
    call = {"id": "t", "function": {"name": "Shell", "arguments": "{}"}}
    round_ = [
        {"role": "assistant", "content": "run", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "t", "content": "out"},
        {"role": "user", "content": "<system-reminder>Go on.</system-reminder>"},
    ]
    question, answer = turns(1)
    kimi_cli([question, *round_], [summary("gist"), *round_, answer])
    [session], _ = bring("s")
    assert texts(session) == ["q1", "run", "out", "a1"]
    assert last_lines(session) == ["gist", "run", "out", "a1"]


def test_kimi_cli_says_when_the_earlier_file_is_missing():
    kimi_cli([summary("gist"), *turns(2)])
    [session], [lost] = bring("s")
    assert last_lines(session) == ["gist", "q2", "a2"] and "context_1.jsonl" in lost


START = [KIMI_CODE[0], prompt("keep"), *reply("Kept.")]
UNDO = {"type": "context.undo", "count": 1}


@pytest.mark.parametrize(
    "origin",
    [
        {"kind": "shell_command"},
        {"kind": "background_task"},
        {"kind": "injection"},
        {"kind": "skill_activation", "trigger": "model-tool"},
    ],
)
@pytest.mark.parametrize("switches", [False, True])
def test_kimi_code_undoes_a_prompt_with_all_that_followed_it(origin, switches):
    undone = [prompt("wrong"), *reply("No."), prompt("ls", origin=origin)]
    switch = {"type": "agent.switched", "reason": "undo", "base": {"line": len(START)}}
    write_lines("wire.jsonl", [*START, *undone, *[switch] * switches, UNDO, prompt("right")])
    [session], _ = bring("wire.jsonl")
    assert texts(session) == ["keep", "Kept.", "right"]
    assert len(requests_of(session)) == 2


def test_kimi_code_counts_a_skill_that_the_user_called_as_a_prompt():
    origin = {"kind": "skill_activation", "trigger": "user-slash"}
    skill = prompt("<system-reminder>Review.</system-reminder>", origin=origin)
    write_lines("wire.jsonl", [*START, skill, *reply("Reviewed."), UNDO, prompt("next")])
    [session], _ = bring("wire.jsonl")
    assert texts(session) == ["keep", "Kept.", "next"]


@pytest.mark.parametrize("imported_before", [False, True])
def test_kimi_code_does_not_send_a_turn_that_was_undone_last(imported_before):
    log = [*START, prompt("wrong"), *reply("No.")]
    write_lines("wire.jsonl", log if imported_before else [*log, UNDO])
    [first], _ = bring("wire.jsonl")
    write_lines("wire.jsonl", [*log, UNDO])
    bring("wire.jsonl")
    session = Workspace().library.peek(first.id)
    assert [message["content"] for message in sent(session)] == ["keep", "Kept."]


@pytest.mark.parametrize("source", ["s", "s/agents/main/wire.jsonl", "s.zip"])
def test_kimi_code_brings_pasted_images_from_its_own_media_folder(source):
    urls = ["kimi-file://f_1", "kimi-file://f_1?path=x", "kimi-file://../../outside"]
    parts = [{"type": "image_url", "imageUrl": {"url": url}} for url in urls]
    write_lines("s/agents/main/wire.jsonl", [KIMI_CODE[0], prompt("look", *parts)])
    write_lines("s/media/meta/f_1.json", [{}])
    Path("s/media/f_1.png").write_bytes(png())
    Path("outside.png").write_bytes(png())
    shutil.make_archive("s", "zip", "s")
    [session], [lost] = bring(source)
    assert sent(session)[-1]["content"].count(IMAGE_PART) == 2 and "names kept" in lost


@pytest.mark.parametrize(
    ("marker", "shown"),
    [
        ('entity\ue202["city","Porto","portugal"]', "Porto"),
        ('entity\ue202["people","\\u674e白",1]', "李白"),
        ('product_entity\ue202["turn0product1","Kettle"]', "Kettle"),
        ('products\ue202{"selections":[["p1","Pan"],["p2","Pot"]]}', "Pan, Pot"),
        ("url\ue202Docs\ue202https://example.com/", "[Docs](https://example.com/)"),
        ("video\ue202A talk\ue202turn0search1", "A talk"),
        ("cite\ue202turn0search1", ""),
    ],
)
def test_chatgpt_keeps_a_name_that_stands_only_in_a_marker(marker, shown):
    [session], _ = bring(chatgpt_chat("a", "q", f"Try \ue200{marker}\ue201."))
    assert texts(session)[1] == f"Try {shown}."


def test_chatgpt_brings_text_attachments_and_names_unreadable_ones():
    files = {"notes.md": "会议记录".encode(), "a.csv": b"x,y\r\n1,2", "song.bin": bytes(range(7))}
    listed = [{"id": f"file-{n}", "name": name} for n, name in enumerate(files)]
    chat = {"mapping": {"a": entry(None, "user", "read", metadata={"attachments": listed})}}
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([chat]))
        for number, data in enumerate(files.values()):
            archive.writestr(f"file-{number}.dat", data)
    [session], [lost] = bring("export.zip")
    content = sent(session)[-1]["content"]
    assert '<file name="notes.md">\n会议记录\n</file>' in content and "x,y\n1,2" in content
    assert lost.startswith("song.bin")


@pytest.mark.parametrize("source", ["export/manifest-1.json", "export"])
def test_claudes_list_of_links_says_what_to_download(source):
    names = ["projects-000.zip", "conversations-000.zip", "conversations-001.zip"]
    files = [{"filename": name, "export_url": "https://example.com/private"} for name in names]
    write_lines("export/manifest-1.json", [{"data_files": files}])
    with pytest.raises(UsageError, match=f"download {names[1]}, {names[2]} from") as refusal:
        bring(source)
    assert "example.com" not in str(refusal.value)
