"""Runs the demo and saves the screen as SVG, for the README."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from tests.support.driving import on_screen
from tests.support.home import user_folders


async def capture() -> str:
    async with on_screen("--demo", size=(128, 34)) as user:
        await user.enter("Review the parser, and think slowly")
        await user.sees("Thinking")
        await user.enter("/rename Review the parser")
        await user.press("ctrl+n")
        await user.say("Why did my first call cost more?")
        await user.enter("/rename Sums of odd numbers")
        await user.enter("/compare low, max")
        await user.say("Prove that the sum of the first n odd numbers is n².")
        await user.sees("next send")
        return user.app.export_screenshot(title="kimi-tui --demo")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(user_folders(Path(folder)), COLORTERM="truecolor")
        svg = asyncio.run(capture())
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # The picture should load nothing, so the web fonts give way to the reader's own.
    Path(sys.argv[1]).write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S), "utf-8")


if __name__ == "__main__":
    main()
