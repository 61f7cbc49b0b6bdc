"""Which of the two SDKs simulates a package."""

import json
import shutil

import numpy as np
import pytest

import wavenn as library
from quantisation import models
from session import samples

OLDER, NEWER = 0x10020, 0x20005
X = samples.sample(shape=(1, 2, 12, 12))

pytestmark = pytest.mark.usefixtures("sdk", "older_sdk")


@pytest.fixture
def model(tmp_path):
    samples.npz(tmp_path / "x.npz", x=X)
    return models.inverted_residual(tmp_path / "m.onnx", np.uint8, channels=2)


def versions(package):
    return sorted(int.from_bytes(nbg.read_bytes()[4:8], "little") for nbg in package.rglob("*.nb"))


def home_with(folder, sdk):
    folder.mkdir()
    (folder / sdk.name).symlink_to(sdk)
    return {"WAVENN_HOME": folder}


def version_run(wavenn, package, *flags, **options):
    """Of the NBG that a strict run takes."""
    files = "--inputs", package.parent / "x.npz", "-o", package.parent / "y.npz", "--force"
    evidence = package.parent / "evidence.json"
    wavenn("run", package, "--mode", "strict", *files, "--evidence", evidence, *flags, **options)
    (version,) = versions(package / "runtimes" / json.loads(evidence.read_text())["runtime"]["id"])
    return version


def test_a_package_keeps_the_sdk_that_was_named_once(wavenn, model, tmp_path):
    package = tmp_path / "package"
    library.compile(model, package, target="imx8mp", device="sim:6.42.0")
    wavenn("compile", package)
    wavenn("qualify", package, "--inputs", tmp_path / "x.npz")
    assert versions(package) == [OLDER] and version_run(wavenn, package) == OLDER
    with library.InferenceSession(package, mode="strict") as session:
        np.testing.assert_array_equal(
            session.run(None, {"x": X})[0], np.load(tmp_path / "y.npz")["y"]
        )

    report = wavenn.json("inspect", package)
    assert [runtime["sdk"] for runtime in report["runtimes"]] == ["6.42.0"]
    cycles = {node["name"]: node["cycles"] for node in report["nodes"]}
    assert report["qualified"] and all(cycles[name] for name in ("expand", "depthwise", "project"))


def test_of_two_builds(wavenn, model, older_sdk, tmp_path):
    package, given = tmp_path / "package", tmp_path / "x.npz"
    flags = "--target", "a311d", "--device", "sim:6.42.0", "--qualify", given
    wavenn("compile", model, "-o", package, *flags)
    shown = wavenn("compile", package, "--device", "sim:6.57.1").stdout
    assert f"Next: wavenn qualify {package} --device sim:6.57.1" in shown
    assert version_run(wavenn, package) == OLDER, "the qualified one"
    wavenn("qualify", package, "--inputs", given)
    assert version_run(wavenn, package) == NEWER, "the target's own"
    assert version_run(wavenn, package, "--device", "sim:6.42.0") == OLDER
    assert version_run(wavenn, package, env=home_with(tmp_path / "home", older_sdk)) == OLDER


def test_a_target_chooses_its_sdk_and_says_how_to_fetch_it(wavenn, model, sdk, tmp_path):
    flags = "compile", model, "-o", tmp_path / "package", "--target", "t527"
    shown = wavenn(*flags, code=10, env=home_with(tmp_path / "home", sdk)).stderr
    assert "run `wavenn fetch sdk-6.42.0`" in shown
    wavenn(*flags)
    assert versions(tmp_path / "package") == [OLDER]
    shutil.rmtree(tmp_path / "package")
    wavenn(*flags, "--device", "sim:6.57.1", env={"WAVENN_HOME": tmp_path / "home"})
    assert versions(tmp_path / "package") == [NEWER]


@pytest.mark.parametrize(
    ("device", "words"),
    [("sim:6.42.0", "cannot simulate the target wave"), ("sim:6.42", "sim:6.57.1 and sim:6.42.0")],
)
def test_an_sdk_that_does_not_serve(wavenn, model, tmp_path, device, words):
    assert (
        words in wavenn("compile", model, "-o", tmp_path / "p", "--device", device, code=2).stderr
    )


@pytest.mark.parametrize("name", ["allwinner_v2_lenet.nb", "allwinner_v3_lenet.nb"])
def test_allwinners_own_files_run(wavenn, data, name):
    assert "finite and repeatable" in wavenn("probe", data(f"nbg/{name}"), "--device", "sim").stdout
