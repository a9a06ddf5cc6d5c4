"""A log destination whose reader has stopped reading."""

import fcntl
import os
from pathlib import Path

from support.waiting import in_background


class StalledPipe:
    def __init__(self) -> None:
        self._read_end, self.write_end = os.pipe()
        fcntl.fcntl(self.write_end, fcntl.F_SETPIPE_SZ, 4096)

    def resume_into(self, path: Path) -> None:
        """From now on copies the pipe to a file, until its last writer exits."""
        os.close(self.write_end)

        def copy() -> None:
            with open(self._read_end, "rb", buffering=0) as pipe, path.open("ab", buffering=0) as file:
                while data := pipe.read(1 << 16):
                    file.write(data)

        in_background(copy)

    def close(self) -> None:
        os.close(self._read_end)
        os.close(self.write_end)
