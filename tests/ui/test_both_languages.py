"""The interface's language changes what the user reads, and nothing that the model reads."""

from pathlib import Path

from kimi_tui.core.language import use_language
from tests.attach.pdfs import at, drawn
from tests.support.driving import on_screen
from tests.support.server import Say, call

BARS = at(72, 700, "Bars") + "".join(f"{n}00 400 40 {n}0 re f\n" for n in (1, 3, 4))


async def test_notes_tool_errors_and_added_figures_are_sent_alike(server, monkeypatch):
    Path("paper.pdf").write_bytes(drawn(BARS))
    Path("src").mkdir()
    Path("src/.env").write_text("A=1")
    Path("src/paper.pdf").write_bytes(drawn(BARS + "3 Tr " + at(72, 600, "Invisible")))
    paths = ("src/.env", "src/paper.pdf", "src/paper.pdf:hidden")
    calls = tuple(call("read_file", {"path": path}, f"c{n}") for n, path in enumerate(paths))
    sent = {}
    for language, chip in (("en", "1 page image"), ("zh", "1 张页面图片")):
        monkeypatch.setenv("LANGUAGE", language)
        use_language(language)
        server.will(Say("", calls=calls))
        async with on_screen("-a", "paper.pdf", "--read", "src") as user:
            await user.enter("/figures")
            await user.until(lambda: len(user.controller.draft.uploads) == 2)
            await user.sees(chip)
            await user.say("Sum it up.")
        sent[language] = server.messages
    assert sent["en"] == sent["zh"]
    prompt, _, secret, paper, hidden = sent["zh"]
    assert "image_url" in [part["type"] for part in prompt["content"]]
    assert "A=1" not in secret["content"]
    assert "Bars" in paper["content"] and "Invisible" not in paper["content"] + hidden["content"]
