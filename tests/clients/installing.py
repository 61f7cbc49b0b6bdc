"""For the tests of an installed wavenn."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def shell(*command, env=None, **options):
    own = {name: value for name, value in os.environ.items() if name != "WAVENN_BUILD"}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, env=own | (env or {}), check=False, **options
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()
