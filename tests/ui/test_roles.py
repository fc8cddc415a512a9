"""A role as a project: its sources, from any folder and in every new chat."""

from pathlib import Path

import pytest

from kimi_tui.config.roles import load_role
from tests.attach.files import git, names_in, write
from tests.attach.test_reader import link
from tests.support.driving import on_screen
from tests.support.home import run
from tests.support.server import sized


def write_role(home, name, front, prompt=""):
    write(home.paths.roles / f"{name}.md", f"+++\n{front}\n+++\n{prompt}")


def drafted(user):
    return names_in(*user.controller.draft.uploads)


async def test_a_saved_role_leads_with_the_same_bytes_from_anywhere(server, home, monkeypatch):
    for name in ("README.md", "合同/a.md", "合同/old/b.md", "../far/law.txt", ".env"):
        write(name, f"{name} {sized(3000)}")
    async with on_screen("-s", "Advise.", "-a", "README.md", "-a", "../far/law.txt") as user:
        await user.say("first")
        await user.enter("/attach 合同 .env --exclude old/")
        await user.sees("without old/")
        await user.paste("pasted\n" * 99)
        await user.enter("/save-role 法务")
        await user.sees("with 3 sources", "Left out: pasted text, 100 lines; .env")
        await user.enter("/detach all")
    run("ask", "--role", "法务", "question")
    lead = server.messages[1]["content"].partition("question")[0]
    assert "合同/a.md" in lead and "old/b.md" not in lead
    monkeypatch.chdir("合同")
    write("../../other/README.md", "another readme")
    for folder, own in ((".", "a.md"), ("../../other", "README.md"), ("../far", ".")):
        monkeypatch.chdir(folder)
        async with on_screen("-a", own) as user:
            await user.enter("/role 法务")
            await user.sees("The role is 法务", "role 法务")
            assert user.pane.sums.forecast.hoped_for() > 9000
            await user.say("more")
        assert server.messages[1]["content"].startswith(lead)
        run("ask", "-a", own, "--role", "法务", "more")
        assert server.messages[1]["content"].startswith(lead)
        is_named_apart = '<file name="other/README.md">' in server.messages[1]["content"]
        assert is_named_apart == (own == "README.md")


async def test_a_role_stays_on_for_new_chats_until_it_is_left(server, home):
    write_role(home, "a", 'attachments = "a.txt"\nsearch = true', "Be a.")
    write_role(home, "b", 'attachments = "b.txt"')
    write("a.txt"), write("b.txt")
    async with on_screen(size=(80, 24)) as user:
        await user.enter("/role a")
        await user.sees("role a")
        for command in ("/new", "/close"):
            await user.say("hi")
            await user.enter("/system Only here.")
            await user.enter(command)
            await user.until(lambda: drafted(user) == ["a.txt"])
            await user.sees("role a")
            assert (user.chat.settings.system, user.chat.settings.search) == ("Be a.", True)
        await user.enter("/role b")
        await user.sees("role b")
        assert (drafted(user), user.chat.settings.system) == (["b.txt"], "")
        await user.enter("/role off")
        await user.sees("Left the role b")
        await user.press("ctrl+n")
        await user.say("plain")
        assert server.messages == [{"role": "user", "content": "plain"}]
        assert not user.chat.settings.search and "role b" not in user.text


async def test_a_role_s_unsent_chips_are_not_left_for_a_chat_without_it(server, home):
    write_role(home, "a", 'attachments = "a.txt"')
    write("a.txt")
    async with on_screen("--role", "a") as user:
        await user.type("half a thought")
    async with on_screen() as user:
        assert (user.controller.draft.text, drafted(user)) == ("half a thought", [])


def test_paths_without_a_folder_are_found_in_the_project_or_beside_the_role(
    server, home, monkeypatch
):
    write_role(home, "r", 'attachments = ["docs/*.md", "style.txt"]')
    write(home.paths.roles / "style.txt")
    write("docs/a.md")
    git("init")
    run("ask", "--role", "r", "hi")
    monkeypatch.chdir("docs")
    run("ask", "--role", "r", "hi")
    assert server.requests[0]["messages"] == server.requests[1]["messages"]
    assert 'name="docs/a.md"' in server.messages[0]["content"]


@pytest.mark.parametrize("word", ["notes.md", "gone.md"])
def test_a_role_s_folder_is_its_project_from_anywhere(server, home, tmp_path, word):
    write(tmp_path / "shop/a.md")
    link(tmp_path / "shop/notes.md", write(tmp_path / "diary.md"))
    write_role(home, "r", f'folder = "~/shop"\nattachments = ["a.md", "{word}"]')
    assert load_role(home.paths.roles, "r").settings == {}
    said = run("ask", "--role", "r", "hi", status=2).stderr
    assert word in said and str(Path("roles/r.md")) in said and not server.requests
