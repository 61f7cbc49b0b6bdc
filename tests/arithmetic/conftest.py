"""Running the real commands on the model of the Wave's arithmetic."""

import shlex

import pytest


@pytest.fixture(scope="session")
def on_model(build, tmp_path_factory):
    """Gives the environment in which a package's plans are interpreted, and no NBG runs."""

    def environment(package):
        [plans] = (package / "runtimes").iterdir()
        script = tmp_path_factory.mktemp("model") / "worker"
        words = ["env", f"STAND_IN_PLANS={plans}", str(build / "tests/model_worker")]
        script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        script.chmod(0o755)
        return {"WAVENN_WORKER": script}

    return environment
