"""The chat's memory after 50 short turns with 20 photos in it, against that after 5.

Run it alone with `python -m benchmarks.memory`. It reads /proc, so it needs Linux.
"""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks.programs import Program, ours
from benchmarks.server import Reply, serving

PHOTOS = 20
PHOTO_SIZE = (1600, 1200)  # noise of this size makes a JPEG of about 1.5 MB
EARLY_TURN, LAST_TURN = 5, 50


def _photos(folder: Path) -> list[str]:
    """The flags that attach them."""
    flags = []
    for number in range(PHOTOS):
        noise = random.Random(number).randbytes(3 * PHOTO_SIZE[0] * PHOTO_SIZE[1])
        path = folder / f"{number}.jpg"
        Image.frombytes("RGB", PHOTO_SIZE, noise).save(path, quality=85)
        flags += ["--attach", str(path)]
    return flags


def _wait_for_answers(program: Program, data: Path, count: int) -> None:
    def stored() -> int:
        files = data.glob("*/sessions/*")
        return sum(path.read_bytes().count(b'"status":"complete"') for path in files)

    deadline = time.monotonic() + 60
    while stored() < count:
        if time.monotonic() > deadline:
            raise TimeoutError(f"Answer {count} did not come:\n{program.text}")
        program.pause(0.05)


def memory_growth() -> tuple[float, float]:
    """The resident megabytes after 5 turns and after 50.

    Each is the median over the five turns up to there, since what the allocator holds back varies
    by tens of megabytes from one turn to the next.
    """
    after = []
    with tempfile.TemporaryDirectory() as name, serving(Reply(burst="A short answer.")) as url:
        folder = Path(name)
        with ours(folder, *_photos(folder), url=url) as program:
            program.launch()
            for turn in range(1, LAST_TURN + 1):
                program.type(f"Question {turn}")
                program.pause(0.3)  # as a person types, and so that the last turn has ended
                program.type("\r")
                _wait_for_answers(program, folder, turn)
                after.append(program.megabytes())
    return median(after[:EARLY_TURN]), median(after[-EARLY_TURN:])


if __name__ == "__main__":
    early, late = memory_growth()
    print(f"{early:.0f} MB after {EARLY_TURN} turns, {late:.0f} MB after {LAST_TURN}", end=": ")
    print(f"{late / early:.2f} times as much (target 1.3)")
