"""Mask packages that released versions made still open and verify. Never make them again."""

import numpy as np
import pytest

from denoise.release import RELEASED, answers, sound

pytestmark = pytest.mark.parametrize("folder", sorted(RELEASED.iterdir()), ids=lambda f: f.name)


@pytest.fixture
def program(wavenn):
    return lambda *words: wavenn(*words).stdout


def assert_sounds_alike(got, folder):
    """The spectra's last bits depend on the processor, and can turn a feature's rounding."""
    recorded = np.load(folder / "answers.npz")["sound"]
    assert recorded.std() > 0.001
    np.testing.assert_allclose(got, recorded, rtol=0, atol=np.abs(recorded).max() / 200)


def test_it_verifies_and_gives_its_recorded_results(program, folder, tmp_path):
    got, recorded = answers(program, folder, tmp_path), np.load(folder / "answers.npz")
    assert_sounds_alike(got.pop("sound"), folder)
    for name, values in got.items():
        np.testing.assert_array_equal(values, recorded[name], name)


@pytest.mark.usefixtures("sdk")
def test_its_compiled_form_is_still_admitted(program, folder, tmp_path):
    assert_sounds_alike(sound(program, folder / "wave", tmp_path, "--mode", "strict"), folder)
