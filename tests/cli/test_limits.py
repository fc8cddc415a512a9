"""Input past a stated limit is refused by name, in a process that on Linux may use 1 GB."""

import io
import json
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
from PIL import Image

from tests.support.home import run
from tests.support.systems import windows_lacks

CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))\n"
MAIN = "import sys; from kimi_tui.cli.main import main; sys.exit(main())"
CAPPED = CAP + MAIN if sys.platform == "linux" else MAIN
ATTACH = ("ask", "--demo", "x", "-a")


def capped(*args, **options):
    return run("-c", CAPPED, *args, command=sys.executable, **options)


@windows_lacks("/dev/zero")
@pytest.mark.parametrize(
    ("args", "limit"),
    [
        (ATTACH, "50 MB"),
        (("ask", "--demo", "x", "--schema"), "1 MB"),
        (("sessions", "--config"), "1 MB"),
        (("import",), "128 MB"),
    ],
)
def test_a_huge_or_endless_file(args, limit):
    with open("huge", "wb") as file:
        file.truncate(8 << 30)
    for name in ("huge", "/dev/zero"):
        assert f"{name} is larger than the limit of {limit}" in capped(*args, name, status=2).stderr


def test_a_huge_pipe():
    assert "limit of 8 MB" in capped("ask", "--demo", stdin=b"x" * (20 << 20), status=2).stderr


@pytest.mark.parametrize("side", [9000, 60_000])
def test_an_image_that_claims_too_many_pixels(side):
    buffer = io.BytesIO()
    Image.new("RGB", (1, 1)).save(buffer, "PNG")
    data = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    Path("a.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    assert "megapixels" in capped(*ATTACH, "a.png", status=2).stderr


def test_an_image_at_the_limit_is_sent():
    Image.new("RGBA", (8000, 8000)).save("a.png", compress_level=1)
    assert "Scripted" in capped(*ATTACH, "a.png").stdout


def test_a_folder_with_too_many_files():
    Path("many").mkdir()
    for number in range(10_001):
        Path("many", str(number)).touch()
    assert "limit of 10,000 files" in capped(*ATTACH, "many", status=2).stderr


def test_a_folder_whose_last_file_takes_it_past_the_limit():
    Path("big").mkdir()
    for name in "ab":
        Path("big", name).write_text("word " * (1 << 20))
    assert "or 8 MB of text" in capped(*ATTACH, "big", status=2).stderr


@pytest.mark.parametrize("depth", [95, 101])
def test_nesting(depth):
    nested = '{"items":' * depth + "{}" + "}" * depth
    Path("s.json").write_text(nested)
    Path("in.json").write_text(
        json.dumps([{"role": "user", "content": "x"}])[:-2] + f',"a":{nested}}}]'
    )
    if depth > 100:
        assert "100 levels" in capped("ask", "--demo", "--schema", "s.json", "x", status=2).stderr
        assert "100 levels" in capped("import", "in.json", status=2).stderr
    else:
        assert capped("ask", "--demo", "--schema", "s.json", "x").stdout.startswith("{")
        assert capped("import", "in.json").stdout


def test_a_document_that_unpacks_to_too_much():
    with (
        zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as part,
    ):
        for _ in range(256):
            part.write(bytes(1 << 20))
    assert "it is past the limit of 100 MB" in capped(*ATTACH, "a.docx", status=2).stderr
