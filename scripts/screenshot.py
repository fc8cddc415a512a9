"""Runs the demo and saves the screen as SVG, for the README."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from tests.support.driving import on_screen


async def capture() -> str:
    async with on_screen("--demo", size=(128, 30)) as user:
        for prompt in ("Why did my first call cost more?", "What can I try?", "And maths?"):
            await user.say(prompt)
        await user.say("Show me what the cache saves.")
        await user.enter("/rename Why is my cache cold?")
        await user.sees("Why is my cache cold?")
        return user.app.export_screenshot(title="kimi-tui --demo")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder, COLORTERM="truecolor")
        svg = asyncio.run(capture())
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # The picture should load nothing, so the web fonts give way to the reader's own.
    Path(sys.argv[1]).write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S), "utf-8")


if __name__ == "__main__":
    main()
