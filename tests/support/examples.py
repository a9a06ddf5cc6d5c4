"""The configurations that the repository shows."""

import re
import textwrap
from pathlib import Path

from support.binary import REPOSITORY

TOML_BLOCK = re.compile(r"^ *```toml\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def example_files() -> list[Path]:
    return sorted(path for path in REPOSITORY.glob("config/*.toml") if not path.name.startswith("servers"))


def documented_blocks() -> dict[str, str]:
    """By page and line."""
    blocks = {}
    for page in [*REPOSITORY.glob("README.md"), *sorted(REPOSITORY.glob("docs/*.md"))]:
        text = page.read_text()
        for match in TOML_BLOCK.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            blocks[f"{page.name}:{line}"] = textwrap.dedent(match[1])
    return blocks
