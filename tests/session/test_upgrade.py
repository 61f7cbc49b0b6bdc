"""Packages of format 1: converted as they are opened, or upgraded in place."""

import json
import os
import shutil
import signal

import numpy as np
import pytest

from session import samples
from session.release import RELEASED

FIRST = RELEASED / "0.1.0"
INPUTS = FIRST / "fp16.input.npz"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FIRST / "fp16", tmp_path / "old")


@pytest.fixture
def run_old(run, old):
    return lambda *flags, **options: run(old, *flags, inputs=INPUTS, **options)


def version(package):
    return json.loads((package / "manifest.json").read_text())["version"]


def test_opening_writes_nothing_and_leaves_nothing(sdk, run_old, old, tmp_path):
    before, scratch = samples.files(old), tmp_path / "scratch"
    scratch.mkdir()
    done = run_old("--mode", "strict", env={"TMPDIR": scratch})
    assert f"`wavenn upgrade {old}`" in done.stderr
    assert samples.files(old) == before and not os.listdir(scratch)


def test_an_upgrade_only_adds_and_the_evidence_stays(sdk, wavenn, run_old, old):
    (old / "notes.txt").write_text("mine")
    before, first = samples.files(old), run_old("--mode", "strict")
    assert wavenn.json("inspect", old)["format"] == 1
    assert wavenn.json("upgrade", old)["upgraded"] and version(old) == 2
    after = samples.files(old)
    before["manifest-1.json"] = before.pop("manifest.json")
    assert {name: after[name] for name in before} == before

    second = run_old("--mode", "strict")
    assert second.stderr == ""
    for key in ["package", "build", "receipt", "nbg", "outputs"]:
        assert first.evidence[f"{key}_sha256"] == second.evidence[f"{key}_sha256"]
    assert first.evidence["package_sha256"] == json.loads(before["manifest-1.json"])["seal"]
    assert not wavenn.json("upgrade", old)["upgraded"] and samples.files(old) == after


def test_it_upgrades_from_inside(wavenn, old):
    wavenn("upgrade", ".", cwd=old)
    assert version(old) == 2


def test_an_upgrade_that_fails_changes_nothing(wavenn, old):
    (samples.only(old, "build.json").parent / "program.pb").mkdir()
    before = samples.files(old)
    assert "was not upgraded" in wavenn("upgrade", old, code=1).stderr
    assert samples.files(old) == before


@pytest.mark.parametrize("name", ["model.bin", "model.pb", "manifest-1.json"])
def test_a_users_file_with_a_new_name_is_not_lost(wavenn, run_old, old, model, name):
    (old / name).write_text("mine")
    before = samples.files(old)
    run_old("--mode", "cpu")
    for command in (["upgrade", old], ["import", model, "-o", old, "--force"]):
        assert f"{old / name}" in wavenn(*command, code=1).stderr
        assert samples.files(old) == before


def test_a_host_may_ignore_its_children(run_old, old):
    deaf = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    run_old("--mode", "cpu", **deaf)
    samples.reseal(old / "manifest.json", graph_sha256="0" * 64)
    assert "weights were swapped" in run_old("--mode", "cpu", code=12, **deaf).stderr


def test_a_bad_scratch_folder_is_not_blamed_on_the_package(wavenn, old, tmp_path):
    missing = wavenn("inspect", old, code=1, env={"TMPDIR": tmp_path / "none"}).stderr
    full = wavenn("inspect", old, code=1, preexec_fn=samples.disk_of(100)).stderr
    assert "TMPDIR" in missing and "model.bin: File too large" in full
    for text in (missing, full):
        assert "of format 1, and was not converted" in text and "--force" not in text


def test_it_may_be_upgraded_while_it_is_opened(wavenn, build, old, tmp_path):
    program = shutil.copy(wavenn.path, tmp_path)
    late = tmp_path / "wavenn-upgrade-1"
    late.write_text(f'#!/bin/sh\n{wavenn.path} upgrade "$1" >/dev/null\n{build / late.name} "$@"\n')
    late.chmod(0o755)
    assert wavenn.json("inspect", old, executable=program)["format"] == 2


def test_a_program_that_has_lost_its_file_finds_the_converter(wavenn, build, old, tmp_path):
    program = shutil.copy(wavenn.path, tmp_path)
    with open(program, "rb") as held:
        os.unlink(program)
        options = {"executable": f"/proc/self/fd/{held.fileno()}", "pass_fds": [held.fileno()]}
        wavenn("inspect", old, env={"WAVENN_WORKER": build / "wavenn-worker"}, **options)


def test_a_build_of_format_1_may_come_late(sdk, wavenn, run_old, old, tmp_path):
    (old / "runtimes").rename(tmp_path / "elsewhere")
    wavenn("upgrade", old)
    (tmp_path / "elsewhere").rename(old / "runtimes")
    assert "put manifest-1.json back" in run_old("--mode", "strict", code=1).stderr
    shutil.copy(old / "manifest-1.json", old / "manifest.json")
    wavenn("upgrade", old)
    assert run_old("--mode", "strict").evidence["provider"] == "npu"


def test_a_new_build_outlasts_the_way_back(sdk, wavenn, run_old, old):
    shutil.rmtree(old / "runtimes")
    wavenn("compile", old, "--qualify", INPUTS)
    (old / "manifest-1.json").rename(old / "manifest.json")
    for _ in ["before", "after"]:
        assert run_old("--mode", "strict").evidence["provider"] == "npu"
        assert not wavenn("upgrade", old).stderr


def test_qualifying_or_the_same_build_leaves_it_at_format_1(sdk, wavenn, run_old, old):
    before = samples.files(old)
    assert wavenn.json("compile", old)["qualified"] and samples.files(old) == before
    wavenn("qualify", old, "--inputs", INPUTS, "--run-id", "again")
    assert samples.files(old).keys() == before.keys() and version(old) == 1
    receipt = json.loads(samples.only(old, "receipt.json").read_text())
    assert receipt["run_id"] == "again"
    assert run_old("--mode", "strict").evidence["receipt_sha256"] == receipt["seal"]


def test_a_new_build_upgrades_it(sdk, wavenn, run_old, old):
    shutil.rmtree(old / "runtimes")
    assert "now of format 2" in wavenn("compile", old, "--qualify", INPUTS).stderr
    assert version(old) == 2 and run_old("--mode", "strict").evidence["provider"] == "npu"


def test_swapped_weights_are_not_converted(wavenn, run_old, old):
    source = old / "source.onnx"
    changed = bytearray(source.read_bytes())
    changed[len(changed) // 2] ^= 1
    source.write_bytes(changed)
    assert "source.onnx is damaged or replaced" in run_old(code=12).stderr
    samples.reseal(old / "manifest.json", source_sha256=samples.sha256(source))
    done = run_old(code=12)
    assert "weights were swapped" in done.stderr
    assert done.evidence["classification"] == "preflight-rejected"
    wavenn("upgrade", old, code=12)
    assert version(old) == 1


def cut_nbg(package):
    samples.only(package, "*.nb").write_bytes(b"VPMN")


def edit_build(package):
    path = samples.only(package, "build.json")
    path.write_text(path.read_text().replace('"wave"', '"a311d"'))


def forge_plans(package):
    path = samples.only(package, "build.json")
    program = json.loads(path.read_text())["program"] | {"plan_sha256": ["0" * 64]}
    seal = samples.reseal(path, program=program)
    samples.reseal(samples.only(package, "receipt.json"), build_seal=seal)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (cut_nbg, "partition-0.nb is damaged or replaced"),
        (edit_build, "build.json was changed after it was sealed"),
        (forge_plans, "were not compiled from this package's model"),
    ],
)
def test_a_damaged_build_is_refused_before_and_after(wavenn, run_old, old, damage, words):
    damage(old)
    for _ in ["before", "after"]:
        refusal = run_old("--mode", "strict", code=12).stderr
        assert words in refusal and f"{old}/runtimes/" in refusal
        fallen = run_old()
        assert fallen.evidence["provider"] == "cpu"
        recorded = np.load(FIRST / "fp16.answers.npz")
        for name, values in fallen.outputs.items():
            np.testing.assert_allclose(values, recorded[name], atol=0.02)
        assert words in wavenn("upgrade", old).stderr
