"""Reading TOML into structs, with errors that name the file, the key and the nearest valid key."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from kimi_tui.core.errors import KimiError, UsageError, nearest
from kimi_tui.core.files import write_private
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.settings import error_in, one_of, parse_dollars
from kimi_tui.core.text import read_unicode

MAX_TOML_BYTES = 1 << 20

Amount = Annotated[float, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]
Count = Annotated[int, Meta(ge=1)]

S = TypeVar("S", bound=Struct)

_PLAIN_TYPES = {
    "str": phrase("text in quotes"),
    "int": phrase("a whole number"),
    "float": phrase("a number"),
    "bool": phrase("true or false"),
    "array": phrase("a list in [brackets]"),
    "object": phrase("a table"),
}


def read_toml(path: Path, kind: type[S]) -> S:
    return to_struct(read_table(path), path, kind)


def read_table(path: Path) -> dict[str, Any]:
    return _table(read_unicode(path, MAX_TOML_BYTES), path)


def parse_toml(text: str, path: Path, kind: type[S]) -> S:
    return to_struct(_table(text, path), path, kind)


def to_struct(table: dict[str, Any], path: Path, kind: type[S]) -> S:
    """Convert a TOML table to a struct, and raise UsageError for a bad key or value.

    Each field is converted by its type, then by the struct's `read_FIELD` function if it has one.
    The fields that a struct lists in `sums` may be written with a currency, as in "¥20".
    """
    try:
        return _struct(table, kind, f"{path}: ")
    except RecursionError:
        raise _too_deep(path) from None


def _table(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            phrase(
                "{path} is not valid TOML: {reason}. Correct that line. Common causes are curly "
                "or missing quotes, pasted spaces, and backslashes outside 'single' quotes.",
                path=path,
                reason=error,
            )
        ) from None
    except RecursionError:
        raise _too_deep(path) from None


def _too_deep(path: Path) -> UsageError:
    return UsageError(phrase("{path} is nested too deeply. Flatten it.", path=path))


def cannot_write(path: Path, error: OSError) -> KimiError:
    return KimiError(
        phrase("Cannot write {path}: {reason}. Check the folder.", path=path, reason=error.strerror)
    )


def write_toml(path: Path, value: Struct, *, sync: bool = True) -> None:
    import tomli_w

    try:
        write_private(path, tomli_w.dumps(msgspec.to_builtins(value)).encode(), sync=sync)
    except OSError as error:
        raise cannot_write(path, error) from None


def _struct(table: dict[str, Any], kind: type[S], where: str) -> S:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for key, value in table.items():
        if key not in fields:
            unknown = phrase("{key} is not a setting.", key=where + key)
            raise UsageError(joined(" ", [unknown, nearest(key, fields)]))
        if isinstance(value, str) and key in getattr(kind, "sums", ()):
            value = _read(parse_dollars, value, where + key)
        values[key] = _value(value, fields[key].type, where + key)
        if read := getattr(kind, f"read_{key}", None):
            values[key] = _read(read, values[key], where + key)
    for name, field in fields.items():
        if field.required and name not in values:
            raise UsageError(phrase("{key} is missing. Add it.", key=where + name))
    return kind(**values)


def _read(read: Callable[[Any], Any], value: Any, where: str) -> Any:
    try:
        return read(value)
    except UsageError as error:
        raise error_in(where, error) from None


def _value(value: Any, kind: Any, where: str) -> Any:
    if get_origin(kind) is Literal:
        return _read(lambda word: one_of(str(word), get_args(kind)), value, where)
    if isinstance(value, dict):
        if isinstance(kind, type) and issubclass(kind, Struct):
            return _struct(value, kind, where + ".")
        if get_origin(kind) is dict:
            inner = get_args(kind)[1]
            return {key: _value(item, inner, f"{where}.{key}") for key, item in value.items()}
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise error_in(where, plain_reason(error)) from None


def plain_reason(error: msgspec.ValidationError) -> str:
    """What is wrong with a value, as a sentence without Python's names for types."""
    text = str(error).replace(" | null", "")
    if types := re.match(r"Expected `([\w |]+)`, got `(\w+)`", text):
        wanted = joined(" / ", (_PLAIN_TYPES.get(name, name) for name in types[1].split(" | ")))
        found = _PLAIN_TYPES.get(types[2], types[2])
        return phrase("Expected {wanted}, but found {found}.", wanted=wanted, found=found)
    if bound := re.match(r"Expected `\w+` ([<>]=? \S+)", text):
        return phrase("The number must be {bound}.", bound=bound[1].removesuffix(".0"))
    if "of length >= 1" in text:
        return phrase("The list must not be empty.")
    return phrase("This value cannot be used ({reason}).", reason=text)
