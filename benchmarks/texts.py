"""Seeded text. A token is four characters."""

import random

_WORDS = [
    "the",
    "cache",
    "prefix",
    "request",
    "token",
    "model",
    "window",
    "stream",
    "answer",
    "reason",
    "every",
    "before",
    "after",
    "while",
    "because",
    "small",
    "large",
    "history",
    "branch",
    "message",
    "value",
    "result",
    "change",
    "price",
    "second",
    "first",
    "which",
    "into",
]
_HANZI = "缓存前缀请求模型窗口回答原因历史分支消息结果变化价格我们这个可以因为所以"


def sentence(rng: random.Random, marked: bool = True) -> str:
    words = rng.choices(_WORDS, k=rng.randint(6, 16))
    if marked and rng.random() < 0.4:
        mark = rng.choice(("**", "`", "*"))
        words[2] = mark + words[2] + mark
    return " ".join(words).capitalize() + "."


def _code(rng: random.Random, lines: int) -> str:
    rows = (
        f"def {rng.choice(_WORDS)}_{n}(x):"
        if n % 5 == 0
        else f'    {rng.choice(_WORDS)} = x.get("{rng.choice(_WORDS)}", {n})  # note'
        for n in range(lines)
    )
    return "```python\n" + "\n".join(rows)


def _table(rng: random.Random, rows: int) -> str:
    body = (f"| {n} | `{rng.choice(_WORDS)}` | {sentence(rng)} |" for n in range(rows))
    return "| n | name | note |\n|--:|---|---|\n" + "\n".join(body)


def _list(rng: random.Random, items: int) -> str:
    return "\n".join(f"{'  ' * (n % 3 == 2)}- {sentence(rng)}" for n in range(items))


def _paragraph(rng: random.Random, sentences: int) -> str:
    return " ".join(sentence(rng) for _ in range(sentences))


def _repeat(tokens: int, make) -> str:
    parts, size = [], 0
    while size < tokens * 4:
        parts.append(make())
        size += len(parts[-1]) + 2
    return "\n\n".join(parts)


def prose(tokens: int, seed: int = 1) -> str:
    rng = random.Random(seed)
    return _repeat(tokens, lambda: _paragraph(rng, rng.randint(2, 6)))


def markdown(tokens: int, seed: int = 2) -> str:
    rng = random.Random(seed)
    kinds = (
        lambda: "## " + sentence(rng, marked=False),
        lambda: _paragraph(rng, 4),
        lambda: _paragraph(rng, 3),
        lambda: _list(rng, 5),
        lambda: _code(rng, 12) + "\n```",
        lambda: _table(rng, 4),
        lambda: "> " + sentence(rng),
    )
    return _repeat(tokens, lambda: rng.choice(kinds)())


_FORMULAS = (
    r"\frac{{a_{n} + b}}{{c^{n} - d}}",
    r"\sum_{{k=1}}^{{{n}}} k^2 \le \alpha n^3",
    r"\int_0^{{{n}}} e^{{-x^2}} \, dx",
    r"\sqrt{{x^2 + {n} y^2}} \to \infty",
    r"\lim_{{h \to 0}} \frac{{f(x + {n} h) - f(x)}}{{h}}",
    r"\begin{{pmatrix}} {n} & \theta \\ \lambda & x_i \end{{pmatrix}}",
)


def maths(tokens: int, seed: int = 4) -> str:
    """About two thirds TeX, inline and displayed. Few formulas repeat, so caches do not help."""
    rng = random.Random(seed)

    def formula() -> str:
        return rng.choice(_FORMULAS).format(n=rng.randrange(2, 1000))

    def step() -> str:
        inline = f"{sentence(rng, marked=False)} So ${formula()}$ gives ${formula()}$:"
        return f"{inline}\n\n$$\n{formula()} = {formula()}\n$$"

    return _repeat(tokens, step)


MARKDOWN, MATHS = "6k tokens of Markdown", "6k tokens full of maths"


def shapes(scale: int, extra: int) -> dict[str, tuple[str, str]]:
    """Each long reply, as the part that comes at once and `extra` tokens that go on from it."""
    rng = random.Random(3)

    def hanzi() -> str:
        return "".join("".join(rng.choices(_HANZI, k=rng.randint(8, 20))) + "，" for _ in range(9))

    whole = {
        MARKDOWN: markdown(6000 * scale + extra),
        MATHS: maths(6000 * scale + extra),
        "5,000-line code block": _code(rng, 5000 * scale + extra // 9),
        "500-row table": _table(rng, 500 * scale + extra // 22),
        "2,000-item list": _list(rng, 2000 * scale + extra // 18),
        "200 KB paragraph": _paragraph(rng, 2850 * scale + extra // 18),
        "CJK prose": _repeat(6000 * scale + extra, hanzi),
    }
    return {name: (text[: -extra * 4], text[-extra * 4 :]) for name, text in whole.items()}
