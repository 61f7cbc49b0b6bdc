"""What a product ships."""

import shutil

import pytest

from session import samples

pytestmark = pytest.mark.usefixtures("sdk")


@pytest.fixture
def stripped(wavenn, package, tmp_path):
    wavenn("strip", package, "-o", tmp_path / "stripped")
    return tmp_path / "stripped"


def test_it_runs_as_the_whole_package_does(wavenn, run, package, stripped):
    whole, small = samples.files(package), samples.files(stripped)
    assert {name.split("/")[-1] for name in whole.keys() - small.keys()} == {
        "source.onnx",
        "partition-0.plan",
    }
    assert all(whole[name] == data for name, data in small.items())
    for mode in ["strict", "cpu", "oracle"]:
        first, second = (run(path, "--mode", mode).evidence for path in (package, stripped))
        for key in ["provider", "verified_runs", "outputs_sha256", "receipt_sha256"]:
            assert first[key] == second[key]
    summary = wavenn.json("inspect", stripped)
    assert summary == wavenn.json("inspect", package) | {"stripped": True}


def test_it_cannot_be_compiled_or_qualified(wavenn, stripped):
    before = samples.files(stripped)
    for command in (["compile", "--force", "--no-optimize"], ["qualify"]):
        assert "wavenn strip" in wavenn(*command, stripped, code=1).stderr
    assert samples.files(stripped) == before
    assert "stripped of its source" in wavenn("bench", stripped).stderr


def test_the_whole_package_is_never_its_output(wavenn, package):
    before = samples.files(package)
    assert "-o PKG" in wavenn("strip", package, code=2).stderr
    assert "input" in wavenn("strip", package, "-o", package, "--force", code=1).stderr
    assert "inside the package" in wavenn("strip", package, "-o", package / "s", code=1).stderr
    assert samples.files(package) == before


def test_force_replaces_an_earlier_copy(wavenn, originals, stripped, tmp_path):
    (stripped / ".keep").write_text("mine")
    assert "--force" in wavenn("strip", originals / "other", "-o", stripped, code=1).stderr
    wavenn("strip", originals / "other", "-o", stripped, "--force")
    wavenn("strip", originals / "other", "-o", tmp_path / "fresh")
    assert samples.files(stripped) == samples.files(tmp_path / "fresh") | {".keep": b"mine"}


def test_force_spares_a_whole_package(wavenn, package, stripped):
    before = samples.files(package)
    assert "a whole package" in wavenn("strip", stripped, "-o", package, "--force", code=1).stderr
    assert samples.files(package) == before


def test_a_withdrawn_receipt_leaves_the_copy_too(wavenn, run, package, stripped):
    samples.reseal(samples.only(package, "receipt.json"), qualified=False)
    assert wavenn.json("strip", package, "-o", stripped, "--force")["runtimes"] == []
    assert run(stripped).evidence["provider"] == "cpu"


def test_it_tells_of_a_build_that_stays(wavenn, package, stripped):
    shutil.rmtree(package / "runtimes")
    kept = wavenn.json("strip", package, "-o", stripped, "--force")["runtimes"]
    assert kept == [samples.only(stripped, "receipt.json").parent.name]


def test_only_qualified_builds_are_shipped(wavenn, run, package, tmp_path):
    samples.only(package, "receipt.json").unlink()
    done = wavenn("strip", package, "-o", tmp_path / "small")
    assert "not qualified, and is left out" in done.stderr and "CPU alone" in done.stdout
    assert run(tmp_path / "small").evidence["provider"] == "cpu"


def test_a_damaged_build_is_not_shipped(wavenn, package, originals, tmp_path):
    shutil.copy(samples.only(originals / "other", "*.nb"), samples.only(package, "*.nb"))
    assert "damaged" in wavenn("strip", package, "-o", tmp_path / "small", code=12).stderr
    assert not (tmp_path / "small").exists()
