"""Translates argparse's built-in messages, and wraps Chinese help text by its display width.

argparse has no public way to do either. If its private names change, the messages stay English.
"""

import argparse
import re

from kimi_tui.core.language import current_language, local, phrase

_WORDS = {
    str(words): words
    for words in (
        phrase("usage: "),
        phrase("options"),
        phrase("positional arguments"),
        phrase("show this help message and exit"),
        phrase("show program's version number and exit"),
        phrase("%(prog)s: error: %(message)s\n"),
        phrase("argument %(argument_name)s: %(message)s"),
        phrase("unrecognized arguments: %s"),
        phrase("the following arguments are required: %s"),
        phrase("expected one argument"),
        phrase("ignored explicit argument %r"),
        phrase("not allowed with argument %s"),
        phrase("invalid choice: %(value)r (choose from %(choices)s)"),
    )
}


def translate_argparse() -> None:
    vars(argparse)["_"] = lambda words: words and local(_WORDS.get(words, words))


class HelpFormatter(argparse.HelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        if current_language() == "en":
            return super()._split_lines(text, width)
        from rich.cells import cell_len

        lines = [""]
        for word in re.findall(r"(?:[!-~]+|.)[，。；：、）]*", local(_WORDS.get(text, text))):
            if cell_len(lines[-1] + word) > width:
                lines.append("")
            lines[-1] += word
        return [line.strip() for line in lines]

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return "\n".join(indent + line for line in self._split_lines(text, width - len(indent)))
