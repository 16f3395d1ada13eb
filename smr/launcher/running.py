"""Runs the compiler for smr-cc's own purposes."""

import os
import subprocess

MAX_PREPROCESSED_MIB = 64


class LauncherError(Exception):
    """Something that smr-cc needs has failed."""


def run_quietly(command: list[str]) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise LauncherError(
            os.fsdecode(done.stderr).strip() or f"{command[0]} ended with status {done.returncode}"
        )
    return done.stdout
