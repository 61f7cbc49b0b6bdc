"""Packages that released versions made still open whole.

Never make the packages again: they are what users have stored.
"""

import functools
import json
import shutil

import numpy as np
import pytest

from session import samples
from session.release import RELEASED, answers

PARTLY_ON_THE_CPU = ["parts", "refused", "vad-chunks"]


@pytest.fixture(
    params=[path.parent for path in sorted(RELEASED.glob("*/*/manifest.json"))],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def package(request):
    return request.param


@pytest.fixture
def compare(wavenn, package, tmp_path):
    """Runs the package, and gives its evidence."""

    def call(mode, tolerance, copy=package, **options):
        flags = ["--mode", mode, "--evidence", tmp_path / "evidence.json"]
        got = answers(lambda *words: wavenn(*words, **options).stdout, copy, tmp_path, *flags)
        recorded = np.load(f"{package}.answers.npz")
        assert got.keys() == recorded.keys()
        for name, values in recorded.items():
            assert values.std() > 0
            largest = np.abs(values).max()
            np.testing.assert_allclose(got[name], values, rtol=0, atol=tolerance * largest)
        return json.loads((tmp_path / "evidence.json").read_text())

    return call


def test_it_opens_whole_without_the_sdk(wavenn, package, compare, tmp_path):
    bare = {"env": {"WAVENN_HOME": tmp_path / "nothing"}}
    summary = wavenn.json("inspect", package, **bare)
    build = json.loads(samples.only(package, "build.json").read_text())
    assert summary["qualified"] and summary["receipt"]["run_id"] == "release"
    assert summary["weaker_gates"] == ("gates" not in summary["receipt"])
    assert summary["cycles"] == build["report"]["cycles"] > 0
    assert summary["nbg"] == [nbg["path"] for nbg in build["nbg"]]
    compare("cpu", 0.02, **bare)


@pytest.mark.usefixtures("sdk")
@pytest.mark.parametrize("form", ["as released", "upgraded", "stripped"])
def test_its_receipt_still_admits_it(wavenn, package, compare, tmp_path, form):
    copy = tmp_path / package.name
    if form == "upgraded":
        wavenn("upgrade", shutil.copytree(package, copy))
    if form == "stripped":
        wavenn("strip", package, "-o", copy)
    if form != "as released":
        for path in package.parent.glob(f"{package.name}.input.*"):
            shutil.copy(path, tmp_path)
        for name in ["*.nb", "build.json", "receipt.json"]:
            for path in package.glob(f"runtimes/*/{name}"):
                assert (copy / path.relative_to(package)).read_bytes() == path.read_bytes()
        compare = functools.partial(compare, copy=copy)
    # The CPU engine's last bits depend on the processor, and can turn a rounding to FP16.
    if package.name in PARTLY_ON_THE_CPU:
        assert compare("hybrid", 2e-3)["provider"] == "npu+cpu"
    else:
        has_front_end = package.name in ("vad-frames", "denoise")
        assert compare("strict", 2e-3 if has_front_end else 1e-6)["provider"] == "npu"
