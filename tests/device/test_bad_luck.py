"""Only the driver's own refusal moves work to the CPU, or is kept as a price."""

import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from session.samples import files, npz, sample, save

SCRIPT = """#!/bin/sh
echo >> {folder}/launches
launch=$(wc -l < {folder}/launches)
if [ "$launch" -ge {first} ] && [ "$launch" -le {last} ]; then
    export LD_LIBRARY_PATH={folder}:$LD_LIBRARY_PATH STAND_IN_FAULT={fault}
    {before}
fi
exec {worker} "$@"
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Two layers, so that there is something to bisect and to tune, and inputs for them."""
    folder, shape = tmp_path_factory.mktemp("model"), (1, 4, 12, 12)
    nodes = [
        helper.make_node("Conv", ["x", "wide"], ["a"], strides=[3, 3]),
        helper.make_node("Conv", ["a", "unit"], ["y"]),
    ]
    weights = {"wide": np.abs(sample(2, (4, 4, 3, 3))) / 9, "unit": np.abs(sample(3, (4, 4, 1, 1)))}
    path = save(folder / "model.onnx", nodes, {"x": shape}, {"y": None}, weights)
    return path, npz(folder / "in.npz", x=np.abs(sample(1, shape)))


@pytest.fixture
def home(sdk, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / sdk.name).symlink_to(sdk)
    return tmp_path / "home"


@pytest.fixture
def unlucky(wavenn, wave_libraries, home, tmp_path):
    """Gives an environment in which the workers from `first` to `last` meet a fault."""
    folder = tmp_path / "unlucky"
    folder.mkdir()
    (folder / "libOpenVX.so").symlink_to(wave_libraries["libOpenVX.so"])

    def environment(fault="", first=1, last=9999, before=""):
        (folder / "launches").write_text("")
        fields = {"fault": fault, "first": first, "last": last, "before": before}
        script = folder / "worker"
        script.write_text(SCRIPT.format(folder=folder, worker=f"{wavenn.path}-worker", **fields))
        script.chmod(0o755)
        return {"WAVENN_WORKER": script, "WAVENN_HOME": home}

    return environment


@pytest.fixture
def compile_(wavenn, model, tmp_path):
    """Gives the package's files and stderr. There are files if and only if it succeeds."""

    def call(*flags, code=0, **options):
        package = tmp_path / "package"
        shutil.rmtree(package, ignore_errors=True)
        flags = ("-o", package, "--device", "sim", *flags)
        done = wavenn("compile", model[0], *flags, code=code, **options)
        assert package.exists() == (code == 0)
        return files(package), done.stderr

    return call


@pytest.fixture(scope="module")
def calm(wavenn, sdk, model, tmp_path_factory):
    package = tmp_path_factory.mktemp("calm") / "package"
    wavenn("compile", model[0], "-o", package, "--device", "sim")
    return files(package)


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("graph-killed", 22, "signal 9"),
        ("graph-sent-abort", 22, "another process"),
        ("graph-no-memory", 10, "out of memory"),
        ("graph-no-mapping", 10, "out of memory"),
        ("graph-file-limit", 10, "file's size"),
        ("abort-at-start", 22, "aborted"),
        ("exit-at-start", 22, "status 1"),
    ],
)
def test_lasting_bad_luck_is_an_error(compile_, unlucky, fault, code, words):
    _, said = compile_(env=unlucky(fault), code=code)
    assert words in said and "refused" not in said


def test_a_hang_is_an_error(compile_, unlucky):
    for flags in ([], ["--tune"]):
        compile_(*flags, "--watchdog", 0.5, env=unlucky("graph-hang", last=1), code=21)


@pytest.mark.parametrize("before", ["exit 137", "exit 127", "kill -SEGV $$", "echo junk >&3"])
def test_a_worker_that_never_gets_to_work_is_an_error(compile_, unlucky, before):
    compile_(env=unlucky(before=before), code=22)


def test_a_crash_on_a_small_stack_is_an_error(compile_, unlucky):
    def shrink():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))

    assert "ulimit -s" in compile_(env=unlucky("graph-abort"), code=22, preexec_fn=shrink)[1]


def test_no_limit_on_the_real_drivers_memory_changes_the_package(
    wavenn, model, unlucky, calm, tmp_path
):
    outcomes = set()
    for megabytes in [*range(40, 160, 8), 4000]:
        package, env = tmp_path / str(megabytes), unlucky(before=f"ulimit -v {megabytes << 10}")
        command = [wavenn.path, "compile", model[0], "-o", package, "--device", "sim"]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, check=False)
        assert files(package) == ({} if done.returncode else calm), done.stderr
        assert not done.returncode or b"memory" in done.stderr or b"cannot load" in done.stderr
        outcomes.add(package.exists())
    assert outcomes == {False, True}


@pytest.mark.parametrize("fault", ["null-graph", "graph-abort", "graph-exit", "graph-sent-term"])
def test_what_happens_once_changes_nothing(compile_, unlucky, calm, fault):
    assert compile_(env=unlucky(fault, last=1)) == (calm, "")


def test_sigterm_does_not_end_a_worker(compile_, unlucky, calm):
    assert compile_(env=unlucky("graph-sent-term")) == (calm, "")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("null-graph", "graph-create: vxCreateGraph returned null"),
        ("graph-absurd-size", "graph-create: vxCreateGraph returned null"),
        ("graph-abort", "graph-create: the driver aborted"),
        ("graph-greedy", "graph-create: the driver wants over 6"),
        ("graph-exit", "the worker exited with status 0"),
    ],
)
def test_what_the_driver_always_does_is_a_refusal(compile_, unlucky, fault, words):
    package, said = compile_(env=unlucky(fault))
    (build,) = (json.loads(data) for name, data in package.items() if name.endswith("build.json"))
    assert build["recipe"]["cpu_nodes"][0]["reason"].startswith(f"the driver refused it: {words}")
    assert "runs on the CPU" in said


def test_a_greedy_driver_under_a_lower_limit_is_bad_luck(compile_, unlucky):
    _, said = compile_(env=unlucky("graph-greedy", before="ulimit -d 400000"), code=10)
    assert "out of memory" in said


def test_a_worker_cannot_take_all_of_the_machines_memory(compile_, unlucky):
    _, said = compile_(env=unlucky("graph-tells-limit"))
    machine = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    memory = (int(machine["MemTotal:"]) + int(machine["SwapTotal:"])) << 10
    assert int(re.search(r"limit is (\d+)", said)[1]) < memory


def test_bad_luck_while_bisecting_is_an_error(compile_, unlucky):
    later = '[ "$launch" -lt 3 ] || STAND_IN_FAULT=graph-killed'
    compile_(env=unlucky("null-graph", before=later), code=22)


def prices_in(home):
    (path,) = (home / "prices").iterdir()
    return path, json.loads(path.read_text())


@pytest.mark.parametrize(("fault", "code"), [("graph-killed", 22), ("graph-no-memory", 10)])
def test_bad_luck_is_no_price(compile_, unlucky, home, fault, code):
    tuned, _ = compile_("--tune", env=unlucky())
    path, prices = prices_in(home)
    path.unlink()
    assert "goes on from" in compile_("--tune", env=unlucky(fault, 2, 2), code=code)[1]
    assert len(prices_in(home)[1]) == 1
    assert compile_("--tune", env=unlucky())[0] == tuned
    assert prices_in(home)[1] == prices


def test_a_refusal_is_kept_and_an_unexplained_failure_is_asked_again(compile_, unlucky, home):
    tuned, _ = compile_("--tune", env=unlucky())
    path, prices = prices_in(home)
    first, *others = prices
    marked = {**prices[first], "calls": [2 * share for share in prices[first]["calls"]]}
    path.write_text(json.dumps({first: marked, **dict.fromkeys([*others, "unused"])}))
    assert compile_("--tune", env=unlucky())[0] == tuned
    assert prices_in(home)[1] == {**prices, first: marked}

    path.unlink()
    compile_("--tune", env=unlucky("graph-abort", 2, 3))
    refused = prices_in(home)[1]
    assert list(refused.values()).count(False) == 1
    compile_("--tune", env=unlucky())
    assert prices_in(home)[1] == refused


@pytest.mark.parametrize("first", [1, 2])
def test_bad_luck_leaves_a_receipt_as_it_was(wavenn, model, compile_, unlucky, tmp_path, first):
    before, _ = compile_("--qualify", model[1])
    flags = ("--inputs", model[1], "--device", "sim", "--layers")
    env = unlucky("graph-no-memory", first, first)
    wavenn("qualify", tmp_path / "package", *flags, env=env, code=10)
    assert files(tmp_path / "package") == before


def test_onnx_runtime_is_not_skipped_for_want_of_memory(wavenn, model, compile_, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    library = tmp_path / "huge.so"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(build, input=b"char room[1500 << 20];", check=True)
    before, _ = compile_("--qualify", model[1])
    flags, env = ("--inputs", model[1], "--device", "sim"), {"WAVENN_ONNXRUNTIME": library}
    done = wavenn("qualify", tmp_path / "package", *flags, env=env, preexec_fn=limit, code=1)
    assert "WAVENN_ONNXRUNTIME cannot be loaded" in done.stderr
    assert files(tmp_path / "package") == before
