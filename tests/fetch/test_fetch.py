"""`wavenn fetch`, with stand-ins for the download clients."""

import hashlib
import os
import zipfile

import pytest

SILERO_MEMBER = "silero_vad/data/silero_vad.onnx"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def fetch(wavenn, tmp_path, home):
    """Runs fetch with every client replaced by one shell script."""

    def run(*arguments, client="exit 99", models="", **options):
        for name in ("pip", "hf", "curl"):
            (tmp_path / name).write_text(f"#!/bin/sh\n{client}\n")
            (tmp_path / name).chmod(0o755)
        path = f"{tmp_path}:{os.environ['PATH']}"
        env = {"WAVENN_HOME": home, "WAVENN_MODELS": models, "PATH": path}
        return wavenn.json("fetch", *arguments, env=env, **options)

    return run


def stored(home):
    return [path for path in home.rglob("*") if path.is_file()]


def test_a_model_is_taken_from_its_wheel_once(fetch, data, tmp_path, home):
    with zipfile.ZipFile(tmp_path / "silero.whl", "w") as wheel:
        wheel.write(data("models/silero_vad.onnx"), SILERO_MEMBER)
    first = fetch("silero", client=f"cp {tmp_path}/silero.whl .")
    assert first["source"] == "download"
    assert hashlib.sha256(stored(home)[0].read_bytes()).hexdigest() == first["pinned_sha256"]
    assert fetch("silero")["source"] == "cache"

    stored(home)[0].write_bytes(b"damaged")
    assert fetch("silero", client=f"cp {tmp_path}/silero.whl .")["source"] == "download"


@pytest.mark.parametrize(
    "name, file",
    [("dfn3", "DeepFilterNet3_onnx.tar.gz"), ("squeezenet", "squeezenet1.1_fp16.onnx")],
)
def test_a_local_copy_is_checked_and_taken(fetch, data, home, name, file):
    assert fetch(name, "--from", data(f"models/{file}"))["source"] == "file"
    assert stored(home)[0].read_bytes() == data(f"models/{file}").read_bytes()


def test_the_users_folder_comes_first(fetch, tmp_path, home):
    (tmp_path / "marblenet_v2_core.onnx").write_bytes(b"mine")
    result = fetch("marblenet", models=tmp_path)
    assert result["path"] == str(tmp_path / "marblenet_v2_core.onnx")
    assert not stored(home)


@pytest.mark.parametrize("name", ["sdk", "silero", "marblenet"])
def test_a_download_with_another_hash_is_refused(fetch, home, name):
    result = fetch(name, client="echo something else > file", code=12)
    assert hashlib.sha256(b"something else\n").hexdigest() in result["error"]["message"]
    assert not stored(home)


def test_an_unreachable_source_is_named_with_its_hash(fetch):
    result = fetch("marblenet", client="echo trying; echo 'Error: no route' >&2; exit 1", code=1)
    for words in ("Error: no route", result["origin"], result["pinned_sha256"], "--from FILE"):
        assert words in result["error"]["message"]


def test_deepfilternet_is_asked_for_by_its_commit(fetch, tmp_path):
    fetch("dfn3", client=f'echo "$@" > {tmp_path}/asked; exit 1', code=1)
    assert "/raw/978576aa8400552a4ce9730838c635aa30db5e61/" in (tmp_path / "asked").read_text()


def test_an_unknown_name_is_a_usage_error(fetch):
    assert "squeezenet" in fetch("resnet", code=2)["error"]["message"]
