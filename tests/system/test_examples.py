"""Every configuration that the repository shows is one that gatehouse accepts."""

import re
import shutil
import textwrap

import pytest

from support.binary import REPOSITORY, check_config, run_gatehouse

ENVIRONMENT = {"EUREKA_PASSWORD": "secret"}
TOML_BLOCK = re.compile(r"^ *```toml\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def example_files():
    return sorted(path for path in REPOSITORY.glob("config/*.toml") if not path.name.startswith("servers"))


def documented_blocks():
    blocks = {}
    for page in [*REPOSITORY.glob("README.md"), *sorted(REPOSITORY.glob("docs/*.md"))]:
        text = page.read_text()
        for match in TOML_BLOCK.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            blocks[f"{page.name}:{line}"] = textwrap.dedent(match[1])
    return blocks


BLOCKS = documented_blocks()


def test_the_examples_are_found():
    assert example_files()
    assert any(place.startswith("README.md") for place in BLOCKS)


@pytest.mark.parametrize("path", example_files(), ids=[path.name for path in example_files()])
def test_an_example_file_passes_check(tmp_path, path):
    result = run_gatehouse(tmp_path, "check", "--config", path, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_a_documented_block_passes_check(tmp_path, authority, block):
    authority.localhost.copy_to(tmp_path, "api")
    shutil.copyfile(authority.root, tmp_path / "ca.pem")
    server_file, config = 'servers = ["127.0.0.1:8081"]\n', block
    if block.startswith("# orders.toml\n"):
        server_file, config = block, '[services.orders]\nfile = "orders.toml"\n'
    (tmp_path / "orders.toml").write_text(server_file)

    result = check_config(tmp_path, config, env=ENVIRONMENT)
    assert result.returncode == 0, result.stderr
