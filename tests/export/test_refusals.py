"""What export refuses, which build it takes, and what it leaves alone."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from operators import detectors
from quantisation import models
from session import samples

pytestmark = pytest.mark.usefixtures("sdk", "older_sdk")

RELEASED = Path(samples.__file__).parent / "released"


@pytest.fixture(scope="module")
def made(wavenn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    model = models.inverted_residual(folder / "m.onnx", np.uint8, channels=2)
    given = samples.npz(folder / "x.npz", x=samples.sample(shape=(1, 2, 12, 12)))
    wavenn("compile", model, "-o", folder / "package", "--target", "stm32mp25", "--qualify", given)
    return folder


@pytest.fixture
def package(made, tmp_path):
    return shutil.copytree(made / "package", tmp_path / "package")


@pytest.fixture
def refusal(wavenn, tmp_path):
    """Gives the message. Nothing is left behind."""

    def refuse(package, *flags, code=1, **options):
        before = sorted(tmp_path.iterdir())
        done = wavenn("export", package, "-o", tmp_path / "out", *flags, code=code, **options)
        assert sorted(tmp_path.iterdir()) == before
        return done.stderr

    return refuse


def test_the_advice_leads_to_an_older_version(wavenn, made, package, tmp_path):
    def export(*flags):
        return wavenn.json("export", package, "-o", tmp_path / "out", "--force", *flags)["ports"]

    newer = export()["nbg"]
    assert (newer["version"], newer["known_to_load"]) == ("0x20005", [])
    command = newer["advice"].split("`")[1].replace("INPUTS", str(made / "x.npz"))
    wavenn(*command.split()[1:])

    older = export()["nbg"]
    assert (older["version"], older["known_to_load"]) == ("0x10020", [])
    assert "not quite the simulated one" in older["outlook"] and "--device BOARD" in older["advice"]
    assert export("--runtime", newer["runtime"])["nbg"] == newer


@pytest.fixture
def kept(package, sdk, tmp_path):
    """The package's samples, in a home that has nothing else."""
    name = json.loads(samples.only(package, "receipt.json").read_text())["samples_sha256"]
    (tmp_path / "home/samples").mkdir(parents=True)
    return Path(shutil.copy(sdk.with_name("samples") / f"{name}.npz", tmp_path / "home/samples"))


def test_it_needs_no_sdk(wavenn, package, kept, tmp_path):
    home = {"WAVENN_HOME": kept.parents[1]}
    shown = wavenn("export", package, "-o", tmp_path / "out", env=home).stdout
    assert "version 0x20005 for stm32mp25" in shown and "no board's driver" in shown
    assert (tmp_path / "out/model.nb").read_bytes() == samples.only(package, "*.nb").read_bytes()


def test_what_is_not_qualified(package, refusal):
    samples.reseal(samples.only(package, "receipt.json"), qualified=False)
    assert "failed its last qualification" in refusal(package)
    samples.only(package, "receipt.json").unlink()
    assert "is not qualified; run `wavenn qualify" in refusal(package)
    assert "no build for 'other'; give --runtime one of simulator-15-" in refusal(
        package, "--runtime", "other"
    )
    shutil.rmtree(package / "runtimes")
    assert "not compiled" in refusal(package)


def test_inputs_stay_in_the_home_and_the_oldest_go(wavenn, made, package, refusal, sdk, tmp_path):
    home, given = tmp_path / "home", made / "x.npz"
    env = {"WAVENN_HOME": home}
    (home / "samples").mkdir(parents=True)
    (home / sdk.name).symlink_to(sdk)
    assert "not in this WAVENN_HOME; run `wavenn qualify" in refusal(package, env=env)
    for age, name in enumerate(["newer", "older"], 1):
        with (home / "samples" / name).open("wb") as file:
            file.truncate(200 << 20)
        os.utime(file.name, (0, 1000 - age))
    wavenn("qualify", package, "--inputs", given, env=env)
    (file,) = home.glob("samples/*.npz")
    assert sorted(file.parent.iterdir()) == [file, file.with_name("newer")]
    assert file.parent.stat().st_mode & 0o077 == 0
    secret = np.load(given)["x"].tobytes()[:64]
    assert not any(secret in content for content in samples.files(package).values())
    assert secret in np.load(file)["0"].tobytes()

    shutil.rmtree(file.parent)
    file.parent.touch()
    assert "not kept" in wavenn("qualify", package, "--inputs", given, env=env).stderr


@pytest.mark.parametrize("name", ["*.nb", "samples", "program.pb"])
def test_damage(package, kept, refusal, name):
    path = kept if name == "samples" else samples.only(package, name)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert path.name in refusal(package, code=12, env={"WAVENN_HOME": kept.parents[1]})


def test_a_receipt_of_another_build(package, refusal):
    samples.reseal(samples.only(package, "receipt.json"), build_seal="0" * 64)
    assert "belongs to another package or build" in refusal(package, code=12)


def test_a_stripped_package_gives_the_same(wavenn, package, tmp_path):
    wavenn("strip", package, "-o", tmp_path / "stripped")
    for source, name in (package, "a"), (tmp_path / "stripped", "b"):
        wavenn("export", source, "-o", tmp_path / name)
    whole, small = (samples.files(tmp_path / name) for name in "ab")
    assert whole.keys() == small.keys()
    assert all(small[name] == whole[name] for name in whole.keys() - {"ports.json"})


@pytest.mark.parametrize("name", ["0.1.0/vision-stm32mp25", "format-2/vision-mixed"])
def test_a_released_package_is_qualified_again_first(wavenn, refusal, tmp_path, name):
    package = shutil.copytree(f"{RELEASED}/{name}", tmp_path / "package")
    command = refusal(package).split("`")[1].replace("INPUTS", f"{RELEASED}/{name}.input.npz")
    wavenn(*command.split()[1:])
    wavenn("export", package, "-o", tmp_path / "out")
    sample = tmp_path / "out/sample-0"
    wavenn("probe", sample / "../model.nb", "--inputs", sample / "inputs.npz", "-o", tmp_path / "y")
    assert (tmp_path / "y").read_bytes() == (sample / "outputs.npz").read_bytes()


def test_the_cpu_between_partitions(refusal):
    shown = refusal(f"{RELEASED}/format-2/parts")
    assert "needs the CPU between its 2 NPU partitions; the first such node is '" in shown


def test_a_tail(wavenn, refusal, tmp_path):
    model = detectors.detector(tmp_path / "m.onnx", detectors.branched)
    wavenn("compile", model, "-o", tmp_path / "package")
    assert "--cut" in refusal(tmp_path / "package")


def test_a_layer_on_the_cpu(wavenn, refusal, tmp_path):
    net = models.Sketch((1, 2, 24, 24))
    x = net.conv("x", net.weights(4, 2, 1))
    net.node("Conv", x, x, name="correlate", pads=[12] * 4)
    wavenn("compile", net.save(tmp_path / "m.onnx"), "-o", tmp_path / "package")
    assert "node 'correlate' (Conv): this layer stays on the CPU" in refusal(tmp_path / "package")


def test_a_full_disk_leaves_nothing(package, refusal):
    size = samples.only(package, "*.nb").stat().st_size
    assert "was not made" in refusal(package, preexec_fn=samples.disk_of(size - 1))


def test_force_replaces_only_an_export(wavenn, package, refusal, tmp_path):
    out = tmp_path / "out"
    wavenn("export", package, "-o", out)
    (out / ".git").write_text("mine")
    first = samples.files(out)
    assert "--force" in refusal(package)
    wavenn("export", package, "-o", out, "--force")
    assert samples.files(out) == first

    for name in "main.c", "sample-0/output_0.txt":
        (out / name).write_text("mine")
        assert f"{name} is no part of an export" in refusal(package, "--force")
        (out / name).unlink()
    (out / "ports.json").write_text(json.dumps({"serial": 1}))
    assert "is no part of an export" in refusal(package, "--force")


@pytest.mark.parametrize("output", ["package", "package/out", ".", "package/manifest.json"])
def test_it_never_writes_over_its_package(wavenn, package, tmp_path, output):
    before = samples.files(tmp_path)
    wavenn("export", package, "-o", tmp_path / output, "--force", code=1)
    assert samples.files(tmp_path) == before
