"""Making one schema of several, since the dialect has no `allOf` and few places for `anyOf`."""

from typing import Any

from kimi_tui.schemas.keywords import REMARKS, Schema, types_of

_LOWER = ("minimum", "minLength", "minItems")
_UPPER = ("maximum", "maxLength", "maxItems")


def table(schema: Any) -> Schema:
    """A schema as a dict. `true` and `false` are valid schemas too, but not in the dialect."""
    if isinstance(schema, dict):
        return schema
    return {"description": "Not allowed."} if schema is False else {}


def required_of(schema: Schema) -> list[str]:
    required = schema.get("required")
    return list(dict.fromkeys(required)) if isinstance(required, list) else []


def both(first: Schema, second: Schema) -> Schema:
    """A schema for the values that fit both. Where two keywords conflict, the second's wins."""
    merged, overruled = first | second, {}
    for key in [key for key in first if key in second]:
        if key == "properties":
            merged[key] = first[key] | second[key]
            for name in first[key].keys() & second[key].keys():
                if first[key][name] != second[key][name]:
                    merged[key][name] = {"allOf": [first[key][name], second[key][name]]}
        elif key == "required":
            merged[key] = list(dict.fromkeys(required_of(first) + required_of(second)))
        elif key in _LOWER:
            merged[key] = max(first[key], second[key])
        elif key in _UPPER:
            merged[key] = min(first[key], second[key])
        elif key == "type":
            if shared := _shared_types(types_of(first), types_of(second)):
                merged[key] = shared if len(shared) > 1 else shared[0]
        elif key not in REMARKS and first[key] != second[key]:
            overruled[key] = first[key]
    if overruled:
        merged["and"] = overruled  # not a keyword of the dialect, so it ends up in the description
    return merged


def _shared_types(first: list[str], second: list[str]) -> list[str]:
    def allows(kinds: list[str], kind: str) -> bool:
        return kind in kinds or (kind == "integer" and "number" in kinds)

    candidates = dict.fromkeys([*second, *first])
    return [kind for kind in candidates if allows(first, kind) and allows(second, kind)]


def any_object(options: list[Schema]) -> Schema:
    """One object schema that every one of these object schemas fits."""
    variants: dict[str, list[Any]] = {}
    for option in options:
        for name, schema in option.get("properties", {}).items():
            if schema not in variants.setdefault(name, []):
                variants[name].append(schema)
    properties = {
        name: schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
        for name, schemas in variants.items()
    }
    always = [
        name
        for name in required_of(options[0])
        if all(name in required_of(option) for option in options)
    ]
    return {"type": "object", "properties": properties} | ({"required": always} if always else {})


def sketch(option: Schema) -> Schema:
    """An alternative reduced to what sets it apart, once all the properties are listed together."""
    properties = {
        name: {key: value for key, value in table(schema).items() if key in ("const", "enum")}
        for name, schema in option.get("properties", {}).items()
    }
    kept = {key: value for key, value in option.items() if key not in ("type", "properties")}
    return kept | ({"properties": properties} if properties else {})
