"""Running the real commands on the model of the Wave's arithmetic."""

import pytest


@pytest.fixture(scope="session")
def on_model(build):
    """Gives the environment in which a package's plans are interpreted, and no NBG runs."""

    def environment(package):
        [plans] = (package / "runtimes").iterdir()
        return {"WAVENN_WORKER": build / "tests/model_worker", "STAND_IN_PLANS": plans}

    return environment
