"""The help and argparse's own errors in Chinese."""

import pytest
from rich.cells import cell_len

from kimi_tui.cli.arguments import parse
from kimi_tui.core.language import use_language


@pytest.mark.parametrize(
    ("words", "said"), [(["--help"], "显示此帮助"), (["delete"], "错误：缺少必需的参数")]
)
def test_argparse_speaks_chinese_within_the_width(monkeypatch, capsys, words, said):
    monkeypatch.setenv("COLUMNS", "80")
    use_language("zh")
    try:
        with pytest.raises(SystemExit):
            parse(words)
    finally:
        use_language("en")
    text = "".join(capsys.readouterr())
    assert text.startswith("用法：") and said in text
    assert max(map(cell_len, text.splitlines())) <= 80
