"""What `check --json` finds in a configuration."""

import json
from pathlib import Path
from typing import Any

from support.binary import check_config


def diagnostics_of(folder: Path, config: str, severity: str = "error") -> list[dict[str, Any]]:
    """Also checks that the exit status agrees."""
    result = check_config(folder, config + "\n", "--json")
    found = [one for one in json.loads(result.stdout)["diagnostics"] if one["severity"] == severity]
    assert result.returncode == (1 if found and severity == "error" else 0)
    return found
