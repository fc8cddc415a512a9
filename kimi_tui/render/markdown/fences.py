"""Code fences: where one ends, and what the answer says of its language and file."""

import re
from typing import NamedTuple

from kimi_tui.render.markdown.containers import dedent

# A longer run of tildes is a divider, and one with carets underlines a traceback's line.
OPENER = re.compile(r"( {0,3})(`{3,}(?=[^`]*$)|~{3,4}(?![~^])(?=[^~]*$))(.*)")
_MARKDOWN = ("markdown", "md", "mdx", "gfm")
_PLAIN = ("", "text", "txt", "plain", "plaintext")
DIFFS = ("diff", "patch", "udiff", "git-diff", "gitdiff")
_DIFF_HEADER = re.compile(r"( *)(?:diff --git |--- \S|@@ )")
_HEREDOC = re.compile(r"<<-? ?['\"]?([A-Z]+)\b")

_FILE = (
    r"(?:[A-Za-z]:)?(?:[\w.@~+\[\]-]*[/\\])*"
    r"(?:[\w.@+\[\]-]*[\w\]]\.[A-Za-z][A-Za-z0-9]{0,9}|\.[a-z][\w.-]+"
    r"|(?:Docker|Make|Gem|Proc|Jenkins|Caddy)file)"
)
_LABEL = r"(?:(?i:file ?name|file ?path|file|path)|文件名?|路径) ?[:：] ?"
_IS_FILE = re.compile(_FILE)
_ATTRIBUTE = re.compile(
    r"""\b(?:title|file|filename|name|path)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))"""
)
_COMMENT = re.compile(rf"\s*(?:#|//|--|;|%|/\*|<!--) *(?:{_LABEL})?({_FILE}) *(?:\*/|-->)?\s*")
_CAPTION = re.compile(rf"(?:\d+[.)] )?(?:{_LABEL})? *({_FILE})(?: ?[(（][^()]*[)）])?[:：]?")
_QUOTED = re.compile(r"`([^`]+)`|\*\*([^*`]+?):?\*\*")
# A sentence may name a file that the code only uses, so it must also speak of writing it.
_WRITES = re.compile(
    r"\b(?:creat|sav|add|put|updat|edit|modif|replac|nam|call|in\b|file\b|here)"
    r"|创建|新建|保存|文件|修改|写入|添加",
    re.IGNORECASE,
)
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "powershell", "cmd")
# Names such as os.path and Node.js have a file's form, so a caption needs a known ending.
_ENDINGS = re.compile(
    r"(?:^|[/\\])\.(?:env|\w+rc|\w+ignore|htaccess|editorconfig)|file$"
    r"|\.(?:py[ix]?|[cm]?[jt]sx?|json[cl5]?|ya?ml|toml|ini|cfg|conf|env|md|rst"
    r"|txt|html?|s?css|less|vue|svelte|[ch](?:pp|xx)?|cc|cu|cs|go|mod|rs|java|kts?|swift|mm?|rb"
    r"|php|pl|lua|[rR]|jl|dart|scala|exs?|hs|zig|sh|bash|zsh|ps1|bat|sql|xml|svg|csv|tex|proto|tf"
    r"|gradle|properties|service|cmake|nix|sol|graphql|mmd)$"
)
_LIBRARY = re.compile(r"(?:Node|Vue|Next|Nuxt|React|Express|Three|Chart|D3)\.js")


class Fence(NamedTuple):
    """The state of an open code fence. `inner` says that another fence is open inside it.

    `doubtful` is a bare fence line that either closes this fence or opens an inner one. It was a
    closer if a blank line or the end of the text follows. In a diff, `signs` is the column of the
    pluses and minuses; a fence further right than that is a line of the file.
    """

    marker: str
    indent: int
    language: str
    inner: bool = False
    doubtful: str = ""
    signs: int | None = None

    @property
    def holds_text(self) -> bool:
        """Whether any fence inside this one may open another."""
        return self.language in _MARKDOWN + _PLAIN

    def after(self, line: str, above: list[str]) -> "Fence | None":
        """The fence's state after this line, or None if the line closes it."""
        bare = line.strip()
        if not bare.startswith(self.marker):
            header = _DIFF_HEADER.match(line) if self.signs is None else None
            if header and (self.language in DIFFS or bare.startswith(("@@ -", "diff --git"))):
                return self._replace(signs=len(header[1]))
            return self
        is_diff = self.signs is not None or self.language in DIFFS
        if is_diff and len(line) - len(line.lstrip()) > max(self.signs or 0, self.indent):
            return self
        info = bare.lstrip(self.marker[0])
        if info:
            opens = not self.inner and "`" not in info and (is_diff or self._can_nest(above))
            return self._replace(inner=True) if opens else self
        if self.inner:
            return self._replace(inner=False)
        if not dedent(line, self.indent + 4)[1]:
            return self
        last = above[-1].rstrip() if above else "."
        leads_in = last[-1:] in ("", ":", "：") or last.startswith("#")
        return self._replace(doubtful=line) if leads_in and self.language in _MARKDOWN else None

    def _can_nest(self, above: list[str]) -> bool:
        """Whether a fence here is content, and not a sign that this one was left unclosed."""
        if self.holds_text:
            return True
        code = "\n".join(above)
        in_heredoc = any(word not in above for word in _HEREDOC.findall(code))
        return in_heredoc or bool(code.count('"""') % 2 or code.count("'''") % 2)


def read_info(info: str) -> tuple[str, str, str]:
    """The language, the file name and whatever else stands after an opening fence."""
    info, name = info.strip(), ""
    if attribute := _ATTRIBUTE.search(info):
        title = attribute[attribute.lastindex or 0]
        if " " not in title or _ENDINGS.search(title):
            name, info = title, info.replace(attribute[0], "").replace("{}", "")
    language, _, remark = info.strip().partition(" ")
    before, _, after = language.partition(":")
    if _IS_FILE.fullmatch(language) and _ENDINGS.search(language) and language[-4:] != "file":
        name, language = name or language, language.rpartition(".")[2]
    elif _IS_FILE.fullmatch(after):
        name, language = name or after, before
    elif not name and _IS_FILE.fullmatch(remark.strip()):
        name, remark = remark.strip(), ""
    return language, name, remark.strip()


def name_in_caption(line: str, language: str) -> str:
    """The file name that the line before a fence gives for the code, or an empty string."""
    if len(line) > 300:
        return ""
    bare = re.sub(r"[*`]|^[#>\s-]+", "", line).strip().replace("\\_", "_")
    if caption := _CAPTION.fullmatch(bare):
        names = [caption[1]]
    elif line.lstrip().startswith("#") or (bare.endswith((":", "：")) and _WRITES.search(bare)):
        names = [code or bold for code, bold in _QUOTED.findall(line)]
        if language in _SHELLS:  # commands that make or run the file
            names = [name for name in names if name.endswith(("sh", ".ps1", ".bat", "rc"))]
    else:
        return ""
    names = [name for name in names if _is_file(name)]
    return names[0] if len(names) == 1 else ""


def name_in_comment(code: str) -> str:
    """The file that a comment on the first line names, or on the second after a shebang."""
    lines = code.split("\n", 2)
    line = lines[1] if code.startswith(("#!", "<?")) and len(lines) > 1 else lines[0]
    match = _COMMENT.fullmatch(line) if len(line) < 200 else None
    return match[1] if match and _is_file(match[1]) else ""


def _is_file(name: str) -> bool:
    return bool(_IS_FILE.fullmatch(name) and _ENDINGS.search(name)) and not _LIBRARY.fullmatch(name)
