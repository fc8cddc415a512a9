"""Commands, pastes, quotations and the start screen."""

from pathlib import Path

import pytest

from tests.support.driving import chatting, on_screen, say
from tests.support.server import Say


@pytest.mark.parametrize(
    "text", ["/sve fix.patch", "/nonsense", "／没有这个命令", "/quit now", "/rt"]
)
async def test_an_unknown_command_is_held_back_once(server, text):
    async with on_screen() as user:
        await user.say(text)
        await user.sees("Press enter again to send it")
        assert server.requests == []
        await user.say("")
    assert server.messages[0]["content"] == text


@pytest.mark.parametrize(
    "text", ["/tmp is full", "/no/such/path", "、还有一个问题", " /help", "/* c */"]
)
async def test_a_path_or_punctuation_is_sent(server, text):
    async with on_screen() as user:
        await user.say(text)
    assert server.messages[0]["content"] == text


async def test_other_slashes_and_other_programs_commands(server):
    async with on_screen() as user:
        await user.say("one")
        seen = {
            "／help": "Keys and",
            "、ｈｅｌｐ": "Keys and",
            "/cost": "Usage",
            "/resume": "Saved chats",
        }
        for text, title in seen.items():
            await user.enter(text)
            await user.sees(f"╭─ {title}")
            await user.press("escape")
        await user.enter("/clear")
        await user.sees("New chat")
        await user.enter("/exit")
        await user.until(lambda: user.app.return_code == 0)
    assert len(server.requests) == 1


async def test_the_menu_leads_with_what_is_used_and_matches_scattered_letters(server):
    async with on_screen() as user:
        await user.type("/")
        await user.sees("❯ /attach", "/compare", "/help")
        await user.type("mxtk")
        await user.press("tab")
        assert user.composer.text == "/max-tokens "


@pytest.mark.parametrize("lines", [9, 12, 40])
async def test_a_tall_paste_can_be_undone_and_redone(server, lines):
    text = "\n".join(f"line {n}" for n in range(lines))
    async with on_screen(size=(80, 24)) as user:
        await user.paste(text)
        for key, expected in [("ctrl+z", ""), ("ctrl+y", text)] * 2:
            await user.press(key)
            assert user.controller.draft.text == expected


async def test_a_cleared_paste_comes_back(server):
    async with on_screen() as user:
        await user.paste("line\n" * 99)
        await user.press(*"see", "ctrl+c")
        await user.misses("pasted text")
        await user.press("ctrl+z")
        await user.sees("pasted text, 100 lines", "❯ see")


async def test_a_recalled_message_is_never_a_command(server):
    async with chatting() as chat:
        await say(chat, "/run touch ran")
    async with on_screen("-c") as user:
        await user.press("up", "enter")
        await user.idle()
    assert (len(server.requests), Path("ran").exists()) == (2, False)


async def test_quoting_a_message_or_a_selection(server):
    server.will(Say("First $x^2$.\n\nSecond"))
    async with on_screen() as user:
        await user.say("hi")
        await user.press(*"see", "alt+q")
        assert user.composer.text == "see\n\n> First $x^2$.\n>\n> Second\n\n"
        await user.press("ctrl+c")
        await user.click("Second", times=2)
        await user.press("alt+q")
        assert user.composer.text == "> Second\n\n"


async def test_source_shows_the_raw_text_and_a_setting_only_the_maths(server, home):
    server.will(Say(r"**So** $\frac{a+b}{c}$", r"since $x^2$"))
    async with on_screen() as user:
        await user.say("hi")
        await user.sees("So (a+b)/c", "since x²")
        await user.enter("/source")
        await user.sees(r"**So** $\frac{a+b}{c}$", "since $x^2$")
        await user.enter("/source")
        await user.sees("So (a+b)/c")
    home.configure("maths = 'source'")
    async with on_screen("-c") as user:
        await user.sees(r"\frac{a+b}{c}")
        assert "**So**" not in user.text


async def test_a_diagram_appears_by_itself(server):
    server.will(Say("```mermaid\ngraph LR\n  Alpha --> Beta\n```"))
    async with on_screen() as user:
        await user.say("hi")
        await user.until(lambda: "Alpha" in user.text and "-->" not in user.text)


async def test_the_panel_takes_room_only_for_reasoning_and_keeps_its_size(server):
    server.will(Say("plain", ""))
    async with on_screen() as user:
        await user.say("one")
        assert "Reasoning" not in user.text
        await user.say("two")
        await user.sees("▾ Reasoning")
        usual, _ = user.find("▾ Reasoning")
        await user.press("alt+g")
        await user.until(lambda: user.find("▾ Reasoning")[0] < usual)
        await user.pilot.mouse_down(offset=(user.pane.panel.region.x, 5))
        await user.pilot.hover(offset=(70, 5))
        await user.pilot.mouse_up(offset=(70, 5))
    async with on_screen("-c") as user:
        await user.until(lambda: user.pane.panel.region.x == 70)


async def test_the_start_screen_opens_a_recent_chat_and_offers_the_projects_notes(server):
    Path("AGENTS.md").write_text("Use tabs.")
    async with on_screen(size=(80, 24)) as user:
        await user.say("an earlier chat")
        assert server.messages[0]["role"] == "user"
        await user.press("ctrl+n")
        await user.sees(str(Path("~/work")), "Recent chats", "/compare low, max")
        await user.click("/system @AGENTS.md")
        await user.say("with notes")
        assert server.messages[0] == {"role": "system", "content": "Use tabs."}
        await user.press("ctrl+n")
        await user.click("an earlier chat")
        await user.sees("▌ an earlier chat")


async def test_two_doubts_hold_a_message_back_once_each(server):
    async with on_screen() as user:
        for text in ("/foo see @gone.txt", "", ""):
            await user.say(text)
    assert [request["messages"][0]["content"] for request in server.requests] == [
        "/foo see @gone.txt"
    ]


async def test_a_tall_draft_leaves_the_conversation_and_the_status_bar(server):
    async with on_screen(size=(80, 24)) as user:
        await user.say("hi")
        await user.paste("line\n" * 40)
        await user.sees("Hello there.", "k3.1-pro · max │")


async def test_the_projects_notes_are_found_from_a_subfolder(server, monkeypatch):
    for folder in (".git", "src/deep"):
        Path(folder).mkdir(parents=True)
    Path("AGENTS.md").write_text("Use tabs.")
    monkeypatch.chdir("src/deep")
    async with on_screen() as user:
        await user.click("/system @../../AGENTS.md")
        await user.until(lambda: user.chat.settings.system == "Use tabs.")
