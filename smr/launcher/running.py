"""Runs the compiler for smr-cc's own purposes."""

import gc
import os
import subprocess

MAX_PREPROCESSED_MIB = 64
SECONDS_PER_FILE = 300


class LauncherError(Exception):
    """Something that smr-cc needs has failed."""


class LeftAlone(Exception):
    """A file must not be rewritten. The message says why."""


def collect_rarely() -> None:
    """For a process that only searches. Its trees live long, and looking through them is in vain."""
    gc.freeze()
    gc.set_threshold(200_000)


def check_size(text: bytes) -> None:
    if len(text) > MAX_PREPROCESSED_MIB << 20:
        raise LeftAlone(f"it has more than {MAX_PREPROCESSED_MIB} MiB after preprocessing")


def run_quietly(command: list[str]) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise LauncherError(
            os.fsdecode(done.stderr).strip() or f"{command[0]} ended with status {done.returncode}"
        )
    return done.stdout
