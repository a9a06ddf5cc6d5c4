"""A folder named "site" beside the configuration, and routes that serve it."""

from collections.abc import Mapping
from pathlib import Path


def files_route(*keys: str, name: str = "all", path: str = "/**", route: str = "") -> str:
    settings = ", ".join(['root = "site"', *keys])
    return f'[routes.{name}]\npath = "{path}"\nfiles = {{ {settings} }}\n{route}\n'


def write_files(folder: Path, texts: Mapping[str, str]) -> Path:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
