"""The estimate against o200k_base, whose counts for these texts were taken with tiktoken."""

import base64
import json
import random

import pytest

from kimi_tui.core.tokens import estimate_tokens


def texts():
    rng = random.Random(7)
    number = rng.randint
    return {
        "prose": "Although the committee had considered several alternatives, it eventually "
        "recommended the original proposal, because nobody could explain who would pay. " * 900,
        "code": "def total(rows):\n    return sum(row.price * row.count for row in rows)\n\n" * 200,
        "csv": "".join(f"{n},{rng.random() * 1000:.2f},{number(0, 99999)}\n" for n in range(9000)),
        "log": "".join(
            f"2026-12-01 10:{number(10, 59)}:{number(10, 59)}.{number(100, 999)} INFO "
            f"GET /api/users/{number(1, 9999)} 200 {number(1, 900)}ms\n"
            for _ in range(500)
        ),
        "json": json.dumps([{"id": n, "name": "item", "size": number(0, 999)} for n in range(500)]),
        "chinese": "买方收到货物以后，应当在十天之内完成检查；如果发现问题，请尽快通知卖方。" * 100,
        "base64": base64.b64encode(rng.randbytes(9000)).decode(),
    }


COUNTS = {
    "prose": 20701,
    "code": 3400,
    "csv": 88916,
    "log": 13964,
    "json": 9001,
    "chinese": 2600,
    "base64": 8205,
}


@pytest.mark.parametrize("kind", COUNTS)
def test_an_estimate_is_near_the_real_count(kind):
    tolerance = 0.35 if kind == "base64" else 0.2
    assert estimate_tokens(texts()[kind]) == pytest.approx(COUNTS[kind], rel=tolerance)
