"""The manual's table of every key, drawn from the schema."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]
LONGEST_DEFAULT_SHOWN = 40


def tables_in(schema: Schema, name: str = "") -> Iterator[tuple[str, Schema]]:
    """The properties of each table with fixed keys. A table of several types comes once for each."""
    for option in schema.get("anyOf", []):
        yield from tables_in(option, name)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from tables_in(schema["additionalProperties"], f"{name}.NAME")
    if "properties" in schema:
        yield name, schema["properties"]
        for key, inner in schema["properties"].items():
            yield from tables_in(inner, f"{name}.{key}".lstrip("."))


def _cell(key: str, schema: Schema) -> str:
    default = json.dumps(schema["default"]) if "default" in schema else ""
    return f"`{key} = {default}`" if 0 < len(default) <= LONGEST_DEFAULT_SHOWN else f"`{key}`"


def key_table(schema: Schema) -> str:
    """It leaves out [defaults], and what [auto_routes] shares with that."""
    tables = list(tables_in(schema))
    shared = dict(tables)["defaults.routes"]
    names_by_keys: dict[str, list[str]] = {}
    for name, keys in tables:
        if name == "" or name.startswith(("defaults", "auto_routes.")):
            continue
        label = f"`{name}`"
        if "type" in keys:
            label += f" of `type` {keys['type']['anyOf'][0]['enum'][0]}"
        cell = ", ".join(_cell(key, inner) for key, inner in keys.items()
                         if key != "type" and not (name == "auto_routes" and key in shared))
        if label not in names_by_keys.setdefault(cell, []):
            names_by_keys[cell].append(label)
    rows = [f"| {', '.join(names)} | {keys} |\n" for keys, names in names_by_keys.items()]
    return "| Table | Keys |\n|---|---|\n" + "".join(rows)
