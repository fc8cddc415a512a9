"""What the demo says."""

import json
from typing import Any

SOURCES = [
    {
        "title": "Scripted result: how prefix caches work",
        "url": "https://example.com/prefix-caches",
        "snippet": "A request that starts like an earlier one is read from the cache.",
    },
    {
        "title": "Scripted result: keeping a cache warm",
        "url": "https://example.org/warm-caches",
        "snippet": "Each hit renews the entry.",
    },
]

_THOUGHTS = (
    "This is the demo, so no model is thinking: the text is scripted. A real reply's reasoning "
    "streams into this panel in the same way.",
    "The whole history goes back with each request, **reasoning included**. While its start stays "
    "the same, the service reads it from the cache at a tenth of the price.",
    "Worth checking before I answer:\n\n1. Is the model the same as last time?\n"
    "2. Is the effort the same?\n3. Was the last request recent enough?\n\n"
    "If all three hold, the status bar will show a high hit rate.",
)

_ANSWERS = (
    """## Why a warm cache matters

Each request resends the whole chat. A **cached** prefix costs a tenth as much:

| 500k tokens | Per million | This send |
| --- | ---: | ---: |
| cold | $2.00 | $1.00 |
| warm | $0.20 | $0.10 |

```python
def cost(tokens: int, warm: bool) -> float:
    return tokens / 1e6 * (0.20 if warm else 2.00)  # USD
```

Send another message and watch the hit rate below.""",
    """## Things to try

1. Change how I answer:
   - `shift+tab` picks the next **effort**
   - `f2` picks the next **model**
2. Press `f4` and ask again, for a scripted web search.
3. Type `/compare low, max` and ask me to *prove* something, for two versions
   side by side.
4. Ask me to *think slowly*. Meanwhile, `ctrl+n` starts another chat, and
   `/aside why?` asks on the side. Or type a correction and press `ctrl+s` to steer me.

> Changing the model or the effort empties the cache. You are told the price before you send.""",
    r"""## Text of every kind

Wide characters wrap where they should: **注意：**缓存按前缀匹配。こんにちは 🌙

Maths is set in place, as in $h = \frac{c_i}{p_i} \le 1$, and in two dimensions:

$$
\sum_{k=1}^{n} (2k - 1) = \frac{n\,(2n)}{2} = n^2
$$

```mermaid
graph LR
  Prompt --> Cache --> Reply
```

Links show their target, like [this one](https://example.com), and `list[int]` stays as it is.""",
)

# Asked to prove something, it gives a proof that depends on the effort, which suits a comparison.
_SHORT_PROOF = r"""The $k$-th odd number is $2k - 1$, so the sum is an arithmetic series:

$$
\sum_{k=1}^{n} (2k - 1) = 2 \cdot \frac{n(n+1)}{2} - n = n^2
$$

| $n$ | Odd numbers | Sum |
| ---: | --- | ---: |
| 2 | 1 + 3 | 4 |
| 3 | 1 + 3 + 5 | 9 |
| 4 | 1 + 3 + 5 + 7 | 16 |"""
_LONG_PROOF = r"""**By induction.** Let $S_n$ be the sum. Then $S_1 = 1^2$, and if $S_k = k^2$:

$$
\begin{aligned}
S_{k+1} &= k^2 + (2k + 1) \\
        &= (k + 1)^2
\end{aligned}
$$

So for every $n \ge 1$,

$$
\boxed{\sum_{k=1}^{n} (2k - 1) = n^2}
$$"""


_STEERED = (
    "You interrupted me with “{}”. My reasoning so far came back with your message, so I went on "
    "from there, and none of it had to be thought again."
)
_RESUMED_THOUGHT = "I can read my own reasoning up to the interruption, so I go on from there."


def _was_interrupted(history: list[dict[str, Any]]) -> bool:
    """A whole answer of the script has a heading, and a cut one a note in brackets."""
    before = history[-2] if len(history) > 1 else {}
    return before.get("role") == "assistant" and text_of(before).startswith("(")


def signature(body: dict[str, Any]) -> str:
    return f"{body['model']} at {body.get('reasoning_effort', 'max')} effort"


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def slowness(body: dict[str, Any]) -> int:
    """A slow reply leaves time to try another chat or a side question meanwhile."""
    return 20 if "slowly" in text_of(body["messages"][-1]).lower() else 1


def reply(body: dict[str, Any]) -> dict[str, Any]:
    history = body["messages"]
    depth = {"low": 1, "high": 2}.get(body.get("reasoning_effort", ""), 3)
    thought = "\n\n".join((f"Answering as {signature(body)}.", *_THOUGHTS[:depth]))
    message: dict[str, Any] = {"role": "assistant", "content": "", "reasoning_content": thought}
    offered = [tool["function"]["name"] for tool in body.get("tools", ())]
    searched = history[-1]["role"] == "tool"
    if "web_search" in offered and not searched and body.get("tool_choice") != "none":
        arguments = json.dumps({"query": text_of(history[-1])[:80]}, ensure_ascii=False)
        function = {"name": "web_search", "arguments": arguments}
        return message | {"tool_calls": [{"index": 0, "id": "search_0", "function": function}]}
    if "response_format" in body:
        return message | {"content": json.dumps({"demo": True, "by": signature(body)}, indent=2)}
    if searched:
        links = "\n".join(f"- [{source['title']}]({source['url']})" for source in SOURCES)
        answer = f"A real search would bring pages to cite. These two are made up:\n\n{links}"
    elif _was_interrupted(history):
        message["reasoning_content"] = f"Answering as {signature(body)}.\n\n{_RESUMED_THOUGHT}"
        answer = _STEERED.format(" ".join(text_of(history[-1]).split())[:80])
    elif "prove" in text_of(history[-1]).lower():
        answer = _SHORT_PROOF if depth == 1 else _LONG_PROOF
    else:
        turn = sum(earlier["role"] == "user" for earlier in history) - 1
        answer = _ANSWERS[turn % len(_ANSWERS)]
    return message | {"content": f"*Scripted demo reply: {signature(body)}.*\n\n{answer}"}
