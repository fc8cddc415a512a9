"""The first run, remembered picks, themes and keys."""

import pytest

from kimi_tui.ui.actions.table import ACTIONS
from tests.support.driving import chatting, on_screen
from tests.support.home import run, run_json
from tests.support.server import KEY, Server
from tests.support.systems import is_private


@pytest.mark.parametrize("newline", ["\n", "\r", "\r\n"])
async def test_the_first_run_saves_a_masked_key(server, home, monkeypatch, newline):
    monkeypatch.delenv("EVOLINK_API_KEY")
    async with on_screen() as user:
        await user.sees("Set up kimi-tui")
        await user.press("enter")
        await user.sees("https://evolink.ai/dashboard/keys")
        await user.paste(f"{newline}Bearer {KEY}{newline}")
        await user.sees("•••")
        assert KEY not in user.text
        await user.press("enter")
        await user.sees("Key saved")
        await user.say("hi")
        await user.sees("Hello there.")
    assert is_private(home.paths.credentials)
    run("ask", "hi")


async def test_a_401_offers_the_dialog_and_names_the_overriding_variable(server):
    server.key = "another"
    async with on_screen() as user:
        await user.enter("hi")
        await user.sees("Set up kimi-tui")
        await user.press("enter")
        await user.sees("EVOLINK_API_KEY is set and overrides")


async def test_a_local_server_is_set_up_without_a_key():
    with Server("local", key="") as server:
        async with on_screen() as user:
            await user.sees("Set up kimi-tui")
            await user.enter("local")
            await user.sees("address")
            await user.enter(server.url.removesuffix("/v1"))
            await user.sees("large-model")
            await user.press("down", "enter")
            await user.sees("local · large-model")
            await user.say("hi")
        assert run_json("ask", "hi")["model"] == "large-model"
        assert (len(server.requests), server.refused) == (2, [])


async def test_the_demo_from_the_dialog_has_its_own_store():
    async with on_screen() as user:
        await user.sees("Set up kimi-tui")
        await user.enter("demo")
        await user.sees("DEMO")
        await user.enter("hi")
        await user.sees("scripted demo", "no model is thinking")
    assert (len(run_json("sessions", "--demo")), run_json("sessions")) == (1, [])


async def test_picks_are_remembered_until_the_config_is_edited(server, home):
    async with on_screen() as user:
        await user.press("shift+tab", "f2", "f2", "ctrl+t")
        await user.sees("k3 · max", "max effort only")
        await user.press("f2", "f2")
        await user.enter("/theme light")
    async with on_screen() as user:
        await user.sees("k3.1-pro-highspeed · low")
        assert (user.app.themes.name, user.pane._choice.is_open) == ("light", False)
    async with chatting() as chat:
        assert (chat.settings.model, chat.settings.effort) == ("kimi-k3.1-pro", "max")
    home.configure("effort = 'high'")
    async with on_screen() as user:
        await user.sees("k3.1-pro-highspeed · high")


async def test_a_users_theme_colours_code_and_a_broken_one_is_reported(server, home):
    home.paths.themes.mkdir()
    (home.paths.themes / "Mine.toml").write_text("[code]\nKeyword = ' #F00'", encoding="utf-16")
    (home.paths.themes / "broken.toml").write_text("[colors]\naccent = 'bleu'")
    home.configure("theme = 'broken'")
    async with on_screen() as user:
        await user.sees('broken.toml: colors: "bleu"', '"blue"?')
        for name in ("terminal", "high-contrast", "mine"):
            await user.enter(f"/theme {name}")
            assert user.app.themes.name == name
        assert user.app.palette.style("keyword").color.name == "#ff0000"


async def test_a_rebound_key_works_and_shows_everywhere(server, home):
    home.configure("[keys]\nreasoning = 'Alt+R'\nsend = 'ctrl+s'\nnewline = 'enter'")
    async with on_screen(size=(120, 60)) as user:
        await user.press("ctrl+t")
        assert user.pane._choice.is_open
        await user.press("alt+r", "a", "enter", "b", "ctrl+s")
        await user.sees("Hello there.", "alt+r reasoning")
        assert (user.pane._choice.is_open, server.messages[0]["content"]) == (False, "a\nb")
        await user.press("f1")
        await user.sees("Keys and commands", "│ alt+r")
        await user.press("escape", "ctrl+p")
        await user.sees("Commands")
        await user.type("hide reas")
        await user.sees("/reasoning alt+r")
        await user.press("enter")
        await user.until(lambda: user.pane._choice.is_open)


@pytest.mark.parametrize("size", [(80, 24), (40, 10)])
async def test_every_action_runs_in_an_empty_chat_and_after_a_reply(server, size):
    async with on_screen(size=size) as user:
        for prompt in ("", "hi"):
            await user.say(prompt)
            for action in ACTIONS.values():
                if action.id not in ("quit", "interrupt", "paste_image"):
                    user.window.perform(action.id)
                    await user.pilot.pause()
                    await user.press("escape")
                    await user.idle()
                    user.composer.put("")
        assert user.app.is_running and user.app.screen is user.window
