"""Markdown's block structure, found line by line.

A parser that takes whole documents must read a long fence, list or table again for each new word.
This one never looks back: a finished block is final, and none is large. Inline markup is left to
markdown-it.
"""

import copy
import re

from kimi_tui.render.markdown import containers, fences, links, table
from kimi_tui.render.markdown.containers import RULE, dedent
from kimi_tui.render.markdown.delimiters import display_closer, ends_unclosed, split_off_formula
from kimi_tui.render.markdown.pieces import Pieces, is_diagram
from kimi_tui.render.markdown.unfenced import Unfenced, looks_like_code
from kimi_tui.render.model import VERBATIM, Block

MAX_DEFINITIONS = 500

_STARTERS = frozenset(" \t>-*+_=#`~$\\|:[<0123456789")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})[ \t]*$")
_END_DETAILS = "</details>"


class Scanner:
    """Turns lines into blocks. `mode` is "markdown", "plain", "source" or a language's name.

    `definitions` holds the targets of reference links, and the labels of footnotes.
    """

    def __init__(self, mode: str = "markdown") -> None:
        self.definitions: dict[str, str] = {}
        self._out = Pieces()
        self._fence: fences.Fence | None = None
        self._closer = ""  # of the open formula
        self._code_blocks = 0
        self._unclosed: tuple[int, ...] = ()  # the code blocks that ended with no closing fence
        self._above = ""  # the last line of a paragraph or heading, if nothing else came since
        self._unfenced = Unfenced()
        self._verbatim = mode != "markdown"
        if self._verbatim:
            is_text = mode in ("plain", "source")
            self._out.begin(Block(mode) if is_text else Block("code", info=mode))

    @property
    def blocks(self) -> list[Block]:
        return self._out.blocks

    def ending(self, partial: str, *, joined: bool) -> "Scanner":
        """A copy that holds the unfinished blocks, as they would be if `partial` ended the text."""
        ending = copy.copy(self)
        ending._out = self._out.fork()
        if partial:
            if self._fence and not partial.lstrip().startswith(self._fence.marker):
                ending._out.flush_code()  # so each new word lexes its own line and no other
            ending.feed(partial, joined=joined)
        ending._leave(0)
        return ending

    def cut_code(self, partial: str, *, joined: bool, finished: bool) -> set[int]:
        """The numbers of the code blocks that may lack their end, if `partial` ends the text.

        In a text that is not `finished`, indented code may go on, and a fence on the last line may
        yet turn out to open an inner block.
        """
        ending = self.ending(partial, joined=joined)
        cut = set(ending._unclosed)
        if not finished:
            cut.update(range(self._code_blocks + 1, ending._code_blocks + 1))
            if self._out.kind == "code" and (self._fence is None or self._fence.holds_text):
                cut.add(self._code_blocks)
        return cut

    def feed(self, text: str, *, joined: bool = False) -> None:
        """Take a line, or with `joined` a further piece of the last one."""
        out = self._out
        if joined:
            if out.kind in ("", "table", "heading"):
                out.begin(Block("text"))
            out.flush()
            assert out.open
            out.open = out.open._replace(joined=True)
            out.add(text)
        elif self._verbatim:
            out.add(text)
        elif out.stack or out.kind in ("code", "maths") or text[:1] in _STARTERS or not text:
            self._line(text)
        else:
            self._text(text)

    def _line(self, whole: str) -> None:
        out = self._out
        text, depth = containers.enter(out.stack, whole)
        inside = depth == len(out.stack)
        # Models often indent a list item's fence or formula, but not what is in it.
        left_quote = any(container.kind == "quote" for container in out.stack[depth:])
        goes_on = inside or not (left_quote or containers.starts_item(text))
        if self._fence and goes_on:
            return self._fenced(text, self._fence)
        if self._closer and goes_on and self._formula_line(text):
            return None
        if not text.strip():
            return self._empty(depth)
        if self._may_end_details(text):
            return self._end_details(whole.rstrip().removesuffix(_END_DETAILS))
        in_paragraph = out.kind == "text" and inside
        if in_paragraph and self._retitle(text):
            return None
        new: containers.Stack = ()
        if not (self._unfenced.inside and in_paragraph and text[0] in " \t"):
            text, new = containers.openers(text, out.stack, depth, in_paragraph=in_paragraph)
        if not new and not inside and out.kind == "text" and not self._starts_block(text):
            return self._text(text.lstrip(" \t"))  # a lazy continuation
        if new or not inside:
            self._leave(depth)
            self._open_containers(new)
        return self._leaf(text) if text.strip() else None

    def _open_containers(self, new: containers.Stack) -> None:
        out = self._out
        self._unfenced = self._unfenced._replace(inside=False)
        for container in new:
            is_alert = container.kind == "quote" and container.label
            if not out.stack and (is_alert or container.kind == "details"):
                out.after_blank = True
            out.stack += (container,)
            if is_alert:
                out.single(Block("alert", container.label.capitalize()))
            elif container.kind == "footnote":
                self._define(f"^{container.label}", "")

    def _may_end_details(self, text: str) -> bool:
        if not text.rstrip().endswith(_END_DETAILS):
            return False
        is_open = self._out.depth_of("details") is not None or containers.DETAILS.match(text)
        return bool(is_open) and text.count(_END_DETAILS) <= containers.MAX_DEPTH

    def _end_details(self, before_tag: str) -> None:
        self._line(before_tag)
        depth = self._out.depth_of("details")
        if depth is None or self._fence:
            self._leave(len(self._out.stack))
            self._text(_END_DETAILS)
        else:
            self._leave(depth)
            self._out.after_blank = True

    def _define(self, label: str, target: str) -> None:
        """Add a definition; a label's first one wins.

        The dict is replaced and not changed, because the copies that `ending` makes share it.
        """
        if len(self.definitions) < MAX_DEFINITIONS:
            self.definitions = {links.key(label): target} | self.definitions

    def _leave(self, depth: int) -> None:
        if self._fence is None and not self._verbatim and self._out.kind in ("code", "maths"):
            self._out.trim()
        if self._fence and not self._fence.doubtful:
            self._unclosed += (self._code_blocks,)
        self._fence, self._closer = None, ""
        self._out.leave(depth)

    def _begin(self, block: Block) -> None:
        self._leave(len(self._out.stack))
        self._out.begin(block, roomy=True)
        self._above, self._unfenced = "", self._unfenced._replace(inside=False)

    def _empty(self, depth: int) -> None:
        if self._out.kind == "code" and depth == len(self._out.stack):
            self._out.add("")  # indented code goes on across blank lines
        else:
            self._leave(depth)
        self._out.after_blank = True

    @staticmethod
    def _starts_block(text: str) -> bool:
        patterns = (fences.OPENER, _HEADING, RULE)
        return any(p.match(text) for p in patterns) or bool(display_closer(text.strip()))

    def _leaf(self, text: str) -> None:
        out, bare = self._out, text.strip()
        code, missing = dedent(text, 4)
        if out.stack and out.stack[-1].kind == "details" and self._summary(text):
            return
        if out.kind == "text" and self._closes_formula_in_paragraph(bare):
            return
        if (closer := display_closer(bare)) and (missing or out.kind != "code"):
            self._begin(Block("maths"))
            out.add(bare)
            self._closer = closer
            if bare.endswith(closer, 2):
                self._close_formula()
        elif match := fences.OPENER.match(text.lstrip() if out.stack else text):
            self._open_fence(match, len(text) - len(text.lstrip()))
        elif not missing and out.kind not in ("text", "table") and not self._unfenced.inside:
            if out.kind != "code":
                self._code_blocks += 1
                self._begin(Block("code", number=self._code_blocks))
            out.add(code)
            out.after_blank = False
        elif match := _HEADING.match(text):
            self._heading(text, match)
        elif RULE.match(text) and not containers.SCHEDULE.match(text):
            self._begin(Block("rule"))
            out.add("")
            out.close()
        else:
            self._text(text)

    def _heading(self, text: str, marks: re.Match[str]) -> None:
        if marks[1] == "#" and self._unfenced.has_comments:
            return self._text(text)
        title = text[marks.end() :].strip()
        if title.rstrip("#")[-1:] in " \t":
            title = title.rstrip("#").rstrip()
        # The heading stays open, since the next line may show that it is a comment in code.
        self._begin(Block("heading", info=str(len(marks[1]))))
        self._above, self._unfenced = text, Unfenced()
        return self._out.add(title)

    def _summary(self, text: str) -> bool:
        out = self._out
        if text.lstrip().startswith("<summary>"):
            out.begin(Block("summary"))
        elif out.kind != "summary":
            return False
        title, closed, rest = text.strip().removeprefix("<summary>").partition("</summary>")
        if title.strip():
            out.add(title.strip())
        if closed:
            out.close()
        if rest.strip():
            self._text(rest.strip())
        return True

    def _text(self, text: str) -> None:
        out = self._out
        if out.kind == "table" and "|" in text:
            out.add(text)
            out.flush()
            return
        if out.open and out.kind == "heading" and out.open.info == "1" and looks_like_code(text):
            out.open, out.lines = out.open._replace(kind="text", info=""), [self._above]
        elif not out.kind:
            out.begin(Block("text"))
        elif out.kind != "text":
            self._begin(Block("text"))
        self._above, self._unfenced = text, self._unfenced.after(text)
        out.go_on_as(VERBATIM if self._unfenced.is_verbatim(text) else "")
        out.add(text if text.startswith(("  ", "\t")) else text.lstrip(" "))
        if "]:" in text and (definition := links.DEFINITION.match(text)):
            self._define(definition[1], definition[2])

    def _open_fence(self, match: re.Match[str], indent: int) -> None:
        language, name, remark = fences.read_info(match[3])
        name = name or fences.name_in_caption(self._above, language.lower())
        self._code_blocks += 1
        self._begin(
            Block("code", info=language, number=self._code_blocks, name=name, remark=remark)
        )
        self._fence = fences.Fence(match[2], indent, language.lower())

    def _fenced(self, text: str, fence: fences.Fence) -> None:
        out = self._out
        assert out.open
        if fence.doubtful and text.strip():
            out.add(dedent(fence.doubtful, fence.indent)[0])
            fence = fence._replace(inner=True, doubtful="")
        self._fence = None if fence.doubtful else fence.after(text, out.lines)
        if self._fence is None:
            out.close(whole=is_diagram(out.open))
            out.after_blank = not out.stack or not text.strip()
        elif not self._fence.doubtful:
            out.add(dedent(text, fence.indent)[0] if fence.indent else text)

    def _formula_line(self, text: str) -> bool:
        """Add a line to the open formula. False if the formula ended, unclosed, before it."""
        out = self._out
        if ends_unclosed(out.lines, text, self._closer):
            self._leave(len(out.stack))
            return False
        tex, closer, rest = text.partition(self._closer)
        out.add(tex + closer)
        if closer:
            self._close_formula()
            if rest.strip():
                self._text(rest.strip())
        return True

    def _close_formula(self) -> None:
        self._out.close(whole=True)
        self._closer = ""
        self._out.after_blank = not self._out.stack

    def _closes_formula_in_paragraph(self, bare: str) -> bool:
        """Take the closer of a formula whose opener came after words, as in "so that $$"."""
        out = self._out
        before, source = split_off_formula(out.lines, bare)
        if not source:
            return False
        out.lines = before
        self._begin(Block("maths"))
        out.add(source)
        self._close_formula()
        return True

    def _retitle(self, text: str) -> bool:
        """Turn the open paragraph into a heading, or its last line into a table's header."""
        out = self._out
        assert out.open
        if not out.lines or out.open.joined:
            return False
        if match := _UNDERLINE.match(text):
            # Under a sentence or several lines, dashes are a divider or the line of a sum.
            title = out.lines[0].strip()
            is_alone = out.open.opens and len(out.lines) == 1
            if not is_alone or len(title) > 80 or title.endswith((".", "。", ":", "：", ";")):
                return False
            out.open = out.open._replace(kind="heading", info="1" if "=" in match[1] else "2")
            out.close()
            return True
        columns = table.alignments(text)
        if not columns or not table.has_columns(out.lines[-1], len(columns)):
            return False
        header = out.lines.pop()
        if out.lines:
            self._begin(Block("table", info=columns))
        else:
            out.open = out.open._replace(kind="table", info=columns, opens=True)
        self._above, self._unfenced = "", Unfenced()
        out.add(header)
        out.flush()
        return True
