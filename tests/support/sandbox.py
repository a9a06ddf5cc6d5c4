"""Runs a command as container runtimes do, with a seccomp filter that refuses a system call of io_uring.

    sandbox.py setup|enter COMMAND...
"""

import ctypes
import errno
import os
import struct
import sys

SYSTEM_CALLS = {"setup": 425, "enter": 426}  # the same on every architecture
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x00050000, 0x7FFF0000


def refuse(number: int) -> None:
    steps = [(LOAD_WORD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, FAIL_WITH | errno.EPERM),
             (RETURN, 0, 0, ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    one, zero = ctypes.c_ulong(1), ctypes.c_ulong(0)
    prctl(PR_SET_NO_NEW_PRIVS, one, zero, zero, zero)
    if prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program):
        raise OSError(ctypes.get_errno(), "the filter cannot be installed")


if __name__ == "__main__":
    refuse(SYSTEM_CALLS[sys.argv[1]])
    os.execvp(sys.argv[2], sys.argv[2:])
