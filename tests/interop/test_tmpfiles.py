"""systemd-tmpfiles, which removes old files from /tmp, leaves the control socket of a running daemon."""

import subprocess

import pytest

from support.waiting import wait_until


@pytest.fixture
def aging(tmp_path_factory, monkeypatch):
    """Stands for /tmp, and holds the daemon's own folder."""
    folder = tmp_path_factory.mktemp("aging")
    (folder / "own").mkdir(mode=0o700)
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(folder / "own"))
    return folder


def clean(folder):
    """Until a file that is younger than the daemon's has been removed for its age."""
    younger = folder / "younger"
    younger.touch()

    def is_removed():
        subprocess.run(["systemd-tmpfiles", "--clean", "-"], input=f"e {folder} - - - 1ms\n", text=True,
                       check=True)
        return not younger.exists()

    wait_until(is_removed, "the cleaning")


@pytest.mark.parametrize("upgraded", [False, True], ids=["started", "upgraded"])
@pytest.mark.parametrize("chosen", [None, "control.sock", "long" * 40 + "/control.sock"],
                         ids=["default", "control_socket", "long path"])
def test_commands_still_find_the_daemon(aging, gateway, installation, control, chosen, upgraded):
    if chosen:
        (aging / chosen).parent.mkdir(exist_ok=True)
    gateway.start(f'[gateway]\ncontrol_socket = "{aging / chosen}"\n' if chosen else "")
    if upgraded:
        installation.upgrade()
        assert gateway.wait_for_exit() == 0
    clean(aging)
    assert control.apps() == {}
