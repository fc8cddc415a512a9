"""The interface's language changes what the user reads, and nothing that the model reads."""

from pathlib import Path

from kimi_tui.api.demo_script import slowness
from kimi_tui.core.language import tr, use_language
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


async def test_a_label_inside_an_answer_follows_a_change_of_language(server):
    server.will(Say("![A chart](https://example.com/chart.png)"))
    async with on_screen() as user:
        await user.say("Draw it.")
        await user.sees("image: A chart")
        await user.enter("/language zh")
        await user.sees("图片：A chart")


def test_the_demos_tip_slows_it_down_in_either_language():
    for language in ("en", "zh"):
        use_language(language)
        assert slowness({"messages": [{"role": "user", "content": tr("think slowly")}]}) == 20


async def test_a_call_whose_arguments_are_escaped_shows_their_characters(server):
    server.will(Say("", calls=(call("weather", {"city": "北京"}),)))
    async with on_screen() as user:
        await user.say("How is it?")
        await user.sees('weather  {"city": "北京"}')
    assert server.messages[1]["tool_calls"][0]["function"]["arguments"].isascii()
