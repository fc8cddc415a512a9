"""The dialect's limits on a whole schema: its size, its depth and its recursion."""

import copy
import json
from collections.abc import Iterator

from kimi_tui.schemas.keywords import NOTES, Schema, described, pick, types_of, without

MAX_BYTES = 120_000
MAX_DEPTH = 30
MAX_PROPERTIES = 3000


def within_limits(schema: Schema) -> Schema:
    """A schema that is already in the dialect, loosened as far as needed to fit the limits."""
    try:
        if _is_endless(schema):
            schema = _with_objects_typed(schema)
        if _is_endless(schema) and "required" in schema:
            schema = described(without(schema, "required"), pick(schema, ("required",)))
        if _is_small(schema) and not _is_endless(schema):
            return schema
    except RecursionError:
        pass  # a long chain of definitions, which is too deep as well
    for depth in (8, 4, 2, 1):
        if _is_small(outline := _outline(schema, schema, depth, [MAX_PROPERTIES])):
            return outline
    return pick(schema, ("type",))


def _parts(schema: Schema) -> Iterator[tuple[Schema, int]]:
    """Each schema directly inside, with the depth that it adds: only a property adds any."""
    for part in schema.get("properties", {}).values():
        yield part, 1
    for part in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
        if isinstance(part, dict):
            yield part, 0


def _all_parts(schema: Schema) -> Iterator[Schema]:
    yield schema
    for part, _ in _parts(schema):
        yield from _all_parts(part)


def _everything(root: Schema) -> Iterator[Schema]:
    for top in (root, *root.get("$defs", {}).values()):
        yield from _all_parts(top)


def _with_objects_typed(root: Schema) -> Schema:
    """A copy of the schema in which untyped parts with only properties are typed as objects.

    The service's validator does not see that a recursion can end at a schema with no type.
    """
    root = copy.deepcopy(root)
    for part in _everything(root):
        if "properties" in part and not without(part, "properties", *NOTES, "$defs"):
            part["type"] = "object"
    return root


def _target(root: Schema, ref: str) -> Schema:
    target: Schema = root if ref == "#" else root["$defs"][ref.removeprefix("#/$defs/")]
    return target


def _is_small(root: Schema) -> bool:
    text = json.dumps(root, ensure_ascii=False, separators=(",", ":"))
    # The validator measures JSON as Go writes it, with six bytes for each of these characters.
    size = len(text.encode(errors="replace")) + 5 * sum(map(text.count, "<>&"))
    properties = sum(len(part.get("properties", ())) for part in _everything(root))
    if size > MAX_BYTES or properties > MAX_PROPERTIES:
        return False
    known = {"#": 0}

    def depth(schema: Schema) -> int:
        if (ref := schema.get("$ref")) is None:
            return max((step + depth(part) for part, step in _parts(schema)), default=0)
        if ref not in known:
            known[ref] = 0  # a cycle counts once
            known[ref] = depth(_target(root, ref))
        return known[ref]

    return max(map(depth, (root, *root.get("$defs", {}).values()))) <= MAX_DEPTH


def _is_endless(root: Schema) -> bool:
    """Whether the service's validator would reject the schema as infinitely recursive.

    The validator does not see that an empty array ends a recursion.
    """

    def ends(schema: Schema, seen: set[str]) -> bool:
        if (ref := schema.get("$ref")) is not None:
            is_new = ref not in seen
            seen.add(ref)
            return is_new and ends(_target(root, ref), seen)
        if "anyOf" in schema:
            return any(ends(option, seen) for option in schema["anyOf"])
        kinds = types_of(schema)
        if set(kinds) - {"object", "array"} or not schema:
            return True
        if "array" in kinds:
            return ends(schema.get("items", {}), seen)
        required = [schema["properties"][name] for name in schema.get("required", ())]
        return bool(kinds) and (not required or any(ends(part, seen) for part in required))

    references = (part for part in _all_parts(root) if "$ref" in part)
    return not ends(root, set()) and not all(ends(part, set()) for part in references)


def _outline(root: Schema, schema: Schema, depth: int, budget: list[int]) -> Schema:
    """The top levels of a schema, with no `$ref`. `budget` holds how many more parts may come."""
    budget[0] -= 1
    if "$ref" in schema:
        schema = _target(root, schema["$ref"])
    result = pick(schema, ("type",))
    if "description" in schema:
        result["description"] = schema["description"][: 250 * depth + 250]
    if depth == 0 or budget[0] < 0:
        return result
    result = without(schema, "$ref", "$defs", "$id", "additionalProperties") | result

    def inner(part: Schema) -> Schema:
        return _outline(root, part, depth - 1, budget)

    if "properties" in schema:
        result["properties"] = {name: inner(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        result["items"] = inner(schema["items"])
    if "anyOf" in schema:
        notes = pick(result, ("description", "title"))
        result["anyOf"] = [without(inner(option), *notes) for option in schema["anyOf"]]
    return result
