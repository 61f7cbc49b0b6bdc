"""What --force keeps of a package, and what it refuses to lose."""

import json
import os
import shutil

import pytest

import wavenn as library
from session import samples

BOARD = "board-1000000e-0123456789ab"


def add_board(package):
    """A sound build of another runtime."""
    (simulator,) = package.glob("runtimes/simulator-*")
    folder = shutil.copytree(simulator, package / "runtimes" / BOARD)
    runtime = json.loads((folder / "build.json").read_text())["runtime"]
    seal = samples.reseal(folder / "build.json", runtime={**runtime, "id": BOARD, "kind": "board"})
    samples.reseal(folder / "receipt.json", build_seal=seal)
    return folder


def add_hidden(package):
    hidden = {".git/refs/heads/main": b"1", ".gitignore": b"2", "runtimes/.gitkeep": b""}
    for name, data in hidden.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_bytes(data)
    return hidden


@pytest.fixture(params=["import", "compile", "library"])
def remake(request, wavenn, originals, package, build, monkeypatch):
    """Makes the package again from one of the originals. Gives the refusal, if that is expected."""
    monkeypatch.setenv("WAVENN_BUILD", str(build))

    def call(name, fails=False):
        model = originals / f"{name}.onnx" if isinstance(name, str) else name
        if request.param != "library":
            return wavenn(request.param, model, "-o", package, "--force", code=int(fails)).stderr
        if not fails:
            return library.compile(model, package, force=True)
        with pytest.raises(library.WavennError) as refusal:
            library.compile(model, package, force=True)
        return str(refusal.value)

    return call


def test_hidden_files_stay_and_the_simulators_build_goes(remake, wavenn, package, originals):
    hidden = add_hidden(package)
    remake("other")
    after = samples.files(package)
    assert hidden.items() <= after.items()
    assert after["source.onnx"] == (originals / "other.onnx").read_bytes()
    assert not wavenn.json("inspect", package)["qualified"]
    assert not list(package.parent.glob(".*"))


def test_the_same_model_mends_a_package_and_keeps_its_builds(remake, package):
    add_board(package)
    add_hidden(package)
    before = samples.files(package)
    (package / "source.onnx").write_text("damaged")
    remake("ours")
    assert samples.files(package) == before


def test_another_model_does_not_cost_a_boards_build(remake, package):
    board = add_board(package)
    before = samples.files(package)
    assert f"{BOARD} is a board's build" in remake("other", fails=True)
    assert samples.files(package) == before
    shutil.rmtree(board)
    remake("other")


def test_notes_in_a_build_are_not_lost_with_it(remake, package):
    samples.only(package, "build.json").with_name("timings.txt").write_text("mine")
    before = samples.files(package)
    assert "timings.txt is no part of a build" in remake("other", fails=True)
    assert samples.files(package) == before


def test_a_package_that_holds_the_model_stays(remake, package):
    model = samples.network(package / ".next.onnx", seed=2)
    before = samples.files(package)
    assert "holds the input" in remake(model, fails=True)
    assert samples.files(package) == before


def test_a_new_build_keeps_the_notes_of_the_old(wavenn, package):
    notes = samples.only(package, "build.json").with_name("timings.txt")
    notes.write_text("mine")
    assert not wavenn.json("compile", package, "--no-optimize", "--force")["qualified"]
    assert notes.read_text() == "mine"


def test_a_failure_to_publish_puts_everything_back(wavenn, package, originals):
    add_hidden(package)
    before, names = samples.files(package), os.listdir(package)
    done = wavenn("import", originals / "other.onnx", "-o", f"{package}/.", "--force", code=1)
    assert "cannot write" in done.stderr
    assert samples.files(package) == before and set(os.listdir(package)) == set(names)


def test_a_link_is_replaced_and_what_it_led_to_is_untouched(wavenn, package, originals, tmp_path):
    add_board(package)
    add_hidden(package)
    before = samples.files(package)
    (tmp_path / "link").symlink_to(package)
    wavenn("compile", originals / "ours.onnx", "-o", tmp_path / "link", "--force")
    assert wavenn.json("inspect", tmp_path / "link")["compiled"]
    assert samples.files(package) == before
