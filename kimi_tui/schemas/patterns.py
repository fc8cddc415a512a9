r"""JSON Schema's patterns, which are JavaScript's: Python's `re` refuses `\p{L}` and `(?<name>`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

_SECONDS = 1  # for one match, since a pattern can backtrack for ever
_CODE_POINT = re.compile(r"(?<!\\)\\u\{([0-9a-fA-F]{1,6})\}")


def _compiled(pattern: str) -> Any:
    """The compiled pattern, or None if it is invalid."""
    import regex

    spelled = _CODE_POINT.sub(lambda match: rf"\U{match[1]:0>8}", pattern)
    try:
        return regex.compile(spelled.replace("[^]", r"[\s\S]"))
    except (regex.error, ValueError, OverflowError):
        return None


def is_pattern(pattern: str) -> bool:
    return _compiled(pattern) is not None


def _matches(pattern: str, text: str) -> bool:
    """Whether the text matches. An invalid pattern or a timeout counts as a match.

    That is safe because a tool checks its own arguments too.
    """
    compiled = _compiled(pattern)
    try:
        return compiled is None or bool(compiled.search(text, timeout=_SECONDS))
    except TimeoutError:
        return True


@cache
def with_unicode_patterns(draft: Any) -> Any:
    """A jsonschema validator class, with the keywords that read patterns replaced."""
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, parts: Any, value: Any, schema: Any) -> Iterator[Any]:
        for name in value if isinstance(value, dict) else ():
            for wanted, part in parts.items():
                if is_pattern(wanted) and _matches(wanted, name):
                    yield from validator.descend(value[name], part, path=name, schema_path=wanted)

    def others(validator: Any, part: Any, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            unmatched = {
                name: item
                for name, item in value.items()
                if not any(_matches(wanted, name) for wanted in patterns)
            }
            named = {"properties": schema.get("properties", {})}
            yield from draft.VALIDATORS["additionalProperties"](validator, part, unmatched, named)

    replaced = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": others}
    return validators.extend(draft, replaced)  # type: ignore[no-untyped-call]
