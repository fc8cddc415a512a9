"""Memory after 50 short turns in a chat with 20 photos, against that after 5.

Run it alone with `python -m benchmarks.memory`. It reads /proc, so it needs Linux.
"""

import asyncio
import hashlib
import multiprocessing
import os
import random
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.server import Reply, serving

PHOTOS = 20
PHOTO_BYTES = 1_500_000
EARLY_TURN, LAST_TURN = 5, 50


def _megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def _photo(number: int):
    from kimi_tui.core.attachments import Attachment, Upload

    data = random.Random(number).randbytes(PHOTO_BYTES)  # nothing decodes it
    sha256 = hashlib.sha256(data).hexdigest()
    return Upload(Attachment("image", f"{number}.jpg", sha256, len(data), 2000, "image/jpeg"), data)


async def _talk() -> tuple[float, float]:
    from tests.support.driving import chatting, say

    after = {}
    async with chatting() as chat:
        for turn in range(1, LAST_TURN + 1):
            photos = map(_photo, range(PHOTOS)) if turn == 1 else ()
            result = await say(chat, f"Question {turn}", photos)
            assert result.answered, result.error
            after[turn] = _megabytes()
    return after[EARLY_TURN], after[LAST_TURN]


def _measure(folder: str, url: str) -> tuple[float, float]:
    os.environ.update(XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder, KIMI_TUI_CONFIG="")
    os.environ.update(KIMI_TUI_BASE_URL=url, KIMI_TUI_API_KEY="x", no_proxy="127.0.0.1")
    return asyncio.run(_talk())


def memory_growth() -> tuple[float, float]:
    """The resident megabytes of a fresh process after 5 turns and after 50."""
    fresh = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Reply(burst="A short answer.")) as url,
        ProcessPoolExecutor(1, fresh) as process,
    ):
        return process.submit(_measure, folder, url).result()


if __name__ == "__main__":
    early, late = memory_growth()
    print(f"{early:.0f} MB after {EARLY_TURN} turns, {late:.0f} MB after {LAST_TURN}", end=": ")
    print(f"{late / early:.2f} times as much (target 1.3)")
