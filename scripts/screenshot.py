"""Takes the manual's pictures from the demo, in each language, and saves them as SVG."""

import asyncio
import contextlib
import html
import os
import re
import sys
import tempfile
from pathlib import Path

from rich.cells import cell_len

from kimi_tui.core.language import use_language
from tests.attach import pdfs
from tests.support.driving import on_screen
from tests.support.home import user_folders

_SIZE = (80, 24)
_CELL_WIDTH = 12.2  # in the units of Rich's SVG
# The ending of a picture's name, the PDF's name, its lines, and the question about it.
_EXAMPLES = {
    "en": (
        "",
        "lease.pdf",
        (
            "Lease of a flat",
            "1. The lease runs for twelve months.",
            "2. The rent is 1,500 pounds a month, due on the first day.",
            "3. The deposit is 500 pounds.",
        ),
        "How much is the rent?",
    ),
    "zh": (
        ".zh-CN",
        "租约.pdf",
        (
            "房屋租赁合同",
            "一、租期为十二个月。",
            "二、租金为每月五千元，应于每月一日支付。",
            "三、押金为一万元。",
        ),
        "租金是多少？",
    ),
}


def _with_true_length(match: re.Match[str]) -> str:
    """Rich gives each character one cell, which squeezes Chinese."""
    return f'textLength="{_CELL_WIDTH * cell_len(html.unescape(match[2])):g}"{match[1]}{match[2]}'


def _picture(user) -> str:
    svg = user.app.export_screenshot(title="kimi-tui")
    svg = re.sub(r'textLength="[\d.]+"([^>]*>)([^<\n]+)', _with_true_length, svg)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # A picture should load nothing, so the web fonts give way to the reader's own.
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)


async def _capture(name: str, lines: tuple[str, ...], question: str) -> dict[str, str]:
    page = "".join(pdfs.at(72, 760 - 30 * number, line) for number, line in enumerate(lines))
    Path(name).write_bytes(pdfs.drawn(page))
    pictures = {}
    async with on_screen(size=_SIZE) as user:
        await user.sees("EvoLink")
        pictures["set-up"] = _picture(user)
    async with on_screen("--demo", "-a", name, size=_SIZE) as user:
        await user.paste(question)
        await user.sees(name, question, "$")
        pictures["attached"] = _picture(user)
        await user.press("enter")
        await user.sees("✓", "✗")
        pictures["checked"] = _picture(user)
        await user.enter("/citations")
        await user.sees(lines[0])
        pictures["viewer"] = _picture(user)
    return pictures


def main() -> None:
    target = Path(sys.argv[1]).resolve()
    target.mkdir(exist_ok=True)
    for language, (ending, *example) in _EXAMPLES.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.environ.update(user_folders(Path(folder)), COLORTERM="truecolor", LANGUAGE=language)
            use_language(language)
            for name, svg in asyncio.run(_capture(*example)).items():
                (target / f"{name}{ending}.svg").write_text(svg, "utf-8")


if __name__ == "__main__":
    main()
