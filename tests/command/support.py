"""Runs the built programs."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ.get("BRAZEN_BUILD", Path(__file__).parents[2] / "build"))


def run(program, arguments, stdin=None, **environment):
    inherited = {
        k: v for k, v in os.environ.items() if k not in ("BRAZEN_VERBOSE", "BRAZEN_TUNING")
    }
    return subprocess.run(
        [BUILD / program, *(arguments.split() if isinstance(arguments, str) else arguments)],
        env={**inherited, "BRAZEN_DEVICE": "cpu", **environment},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def brazen(arguments, **options):
    return run("brazen", arguments, **options)


def summary(passed=0, skipped=0, unimplemented=0, failed=0):
    return (
        f"tests:{passed + skipped + unimplemented + failed} passed:{passed} skipped:{skipped} "
        f"unimplemented:{unimplemented} failed:{failed}"
    )
