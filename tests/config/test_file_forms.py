"""Files as other editors and systems write them."""

import pytest

from kimi_tui.config.mcp_file import read_mcp_file
from kimi_tui.config.roles import load_role
from kimi_tui.core.errors import UsageError

COMMENTED = r"""// 我的服务器, with a " in it
{
  /* "off": {"command": "x"},
  */ "mcpServers": {
    "web": {"url": "http://127.0.0.1:1/mcp",}, // after a value
    "dir": {"command": "x", "args": ["/*", "a\"//b", "C:\\", ",]", "*/", /* last */ ]},
  },
} // the end"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_mcp_servers_file_may_have_comments_and_trailing_commas(tmp_path, newline):
    (tmp_path / "mcp.json").write_text(COMMENTED, encoding="utf-8", newline=newline)
    servers, faults = read_mcp_file(tmp_path / "mcp.json")
    assert (list(servers), faults) == (["web", "dir"], [])
    assert servers["web"].url == "http://127.0.0.1:1/mcp"
    assert servers["dir"].command == ("x", "/*", 'a"//b', "C:\\", ",]", "*/")


def test_an_error_after_a_comment_has_its_own_line_number(tmp_path):
    (tmp_path / "mcp.json").write_text("/* one\ntwo */ {\n oops }")
    with pytest.raises(UsageError, match="line 3 column 2"):
        read_mcp_file(tmp_path / "mcp.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "\r\r\n"])
def test_a_role_may_have_any_line_ending(tmp_path, newline, encoding):
    text = '+++\nmodel = "kimi-k3"\n+++\n简短。\n\nBe kind.\n'
    (tmp_path / "brief.md").write_bytes(text.replace("\n", newline).encode(encoding))
    expected = {"model": "kimi-k3", "system": "简短。\n\nBe kind."}
    assert load_role(tmp_path, "brief").settings == expected
