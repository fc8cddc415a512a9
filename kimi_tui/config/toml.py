"""TOML files into structs, with errors that name the file, the key and the nearest valid one."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from kimi_tui.core.errors import KimiError, UsageError, nearest
from kimi_tui.core.files import write_private
from kimi_tui.core.text import read_unicode

MAX_TOML_BYTES = 1 << 20

Amount = Annotated[float, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]
Count = Annotated[int, Meta(ge=1)]

S = TypeVar("S", bound=Struct)

_PLAIN_TYPES = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list in [brackets]",
    "`object`": "a table",
}


def read_toml(path: Path, kind: type[S]) -> S:
    """Each field is converted by its type, then by the `read_FIELD` function of its struct."""
    return parse_toml(read_unicode(path, MAX_TOML_BYTES), path, kind)


def parse_toml(text: str, path: Path, kind: type[S]) -> S:
    try:
        return _struct(tomllib.loads(text), kind, f"{path}: ")
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Retype it there: common causes are "
            "curly or missing quotes, pasted spaces, and backslashes outside 'single' quotes."
        ) from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply. Flatten it.") from None


def write_toml(path: Path, value: Struct, *, sync: bool = True) -> None:
    import tomli_w

    try:
        write_private(path, tomli_w.dumps(msgspec.to_builtins(value)).encode(), sync=sync)
    except OSError as error:
        raise KimiError(f"Cannot write {path}: {error.strerror}. Check the folder.") from None


def _struct(table: dict[str, Any], kind: type[S], where: str) -> S:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for key, value in table.items():
        if key not in fields:
            raise UsageError(f"{where}{key} is not a setting. {nearest(key, fields)}")
        values[key] = _value(value, fields[key].type, where + key)
        if read := getattr(kind, f"read_{key}", None):
            try:
                values[key] = read(values[key])
            except UsageError as error:
                raise UsageError(f"{where}{key}: {error}") from None
    for name, field in fields.items():
        if field.required and name not in values:
            raise UsageError(f"{where}{name} is missing. Add it.")
    return kind(**values)


def _value(value: Any, kind: Any, where: str) -> Any:
    if isinstance(value, dict):
        if isinstance(kind, type) and issubclass(kind, Struct):
            return _struct(value, kind, where + ".")
        if get_origin(kind) is dict:
            inner = get_args(kind)[1]
            return {key: _value(item, inner, f"{where}.{key}") for key, item in value.items()}
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).replace(" | null", "")
        for name, plain in _PLAIN_TYPES.items():
            reason = reason.replace(name, plain)
        raise UsageError(f"{where}: {reason}.") from None
