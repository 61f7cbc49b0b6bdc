"""Injected faults: each exit code, classification and NBG stage, and what is done afterwards."""

import errno
import json
import os
import re

import pytest

from device.board import ROOT, build_stand_in, synthetic_nbg

NATIVE, PREFLIGHT = "native-failure", "preflight-rejected"
UNREADABLE, AFTERWARDS = "result-parse-failure", "post-snapshot-failure"
BOTH_PROTOCOLS = pytest.mark.parametrize("wave", ["old", "shell_v2"], indirect=True)


def fails(rig, arguments, code, classification, stage=None, words="", **options):
    evidence = rig.board.home.with_name("evidence.json")
    done = rig(*arguments, "--evidence", evidence, "--force", code=code, **options)
    record = json.loads(evidence.read_text())
    assert (record["exit_code"], record["classification"]) == (code, classification), done.stderr
    assert record["error"].get("nbg_stage") == stage, done.stderr
    assert words in done.stderr
    return record


def assert_stopped(rig):
    """One launch, then one snapshot at most, and the root is left for whoever investigates."""
    assert rig.launches() == 1
    assert [request for request in rig.after_launch() if "@boot_id" not in request] == []
    assert len(rig.after_launch()) <= 1
    assert len(rig.board.staged()) == 1
    assert rig.state() == "HALTED"


def assert_cleaned(rig, launches=1):
    assert rig.launches() == launches
    assert rig.board.staged() == []
    assert rig.state() == "READY"


@BOTH_PROTOCOLS
def test_success(wave, nbg, tmp_path):
    wave("probe", nbg, "--evidence", tmp_path / "e.json", "--run-id", "first-1")
    record = json.loads((tmp_path / "e.json").read_text())
    assert record["classification"] == "success" and record["responds_to_inputs"]
    for snapshot in ("health_before", "health_after"):
        health = record["device_report"][snapshot]
        assert health["parameters"]["nanoqFreq"] == "838860800"
        assert health["libraries"]["libCLC.so"] is None
        assert health["services"]["audioserver"] == "pid 412, started at tick 100"
        assert len(health["kernel_log"]) == 200
    assert any("/tmp/wavenn-first-1-" in request for request in wave.daemon.log)
    assert_cleaned(wave)


REFUSALS = [
    ("null-context", 10, "context"),
    ("null-graph", 15, "graph-create"),
    ("old-driver", 15, "nbg-version"),
    ("bind", 15, "nbg-io"),
    ("verify", 15, "graph-verify"),
    ("write", 16, "input"),
]


@pytest.mark.parametrize(("fault", "code", "stage"), REFUSALS)
def test_a_clean_refusal_is_cleaned_up(wave, nbg, fault, code, stage):
    wave.board.fault = fault
    fails(wave, ["probe", nbg], code, NATIVE, stage)
    assert_cleaned(wave)


def test_a_refused_plan_names_its_node(wave, model, tmp_path):
    wave.board.fault = "refuse-plan"
    arguments = ["compile", model[0], "-o", tmp_path / "package", "--mode", "strict"]
    fails(wave, arguments, 1, PREFLIGHT, words="(Conv) runs on the CPU, because the driver refused")
    assert_cleaned(wave, launches=2)


FAULTS = [
    ("execute", 17, NATIVE, "execute", "vxProcessGraph"),
    ("read", 18, NATIVE, "retrieve", "vxCopyTensorPatch"),
    ("idle", 19, NATIVE, "semantic", "primed"),
    ("overrun", 19, NATIVE, "semantic", "guard bytes"),
    ("release", 20, NATIVE, "cleanup", "teardown"),
    ("abort", 22, NATIVE, "execute", "aborted"),
    ("killed", 22, NATIVE, None, "signal 9"),
    ("exit", 22, UNREADABLE, None, "absent"),
    ("doubled", 22, UNREADABLE, None, "doubled"),
]


@pytest.mark.parametrize(("fault", "code", "classification", "stage", "words"), FAULTS)
def test_a_fault_stops_everything(wave, nbg, fault, code, classification, stage, words):
    wave.board.fault = fault
    record = fails(wave, ["probe", nbg], code, classification, stage, words)
    assert record["device_report"]["health_after"]["boot_id"]
    assert_stopped(wave)
    kept = wave.json("phase", "show")["fault"]
    assert (kept["exit_code"], kept["driver_log"]) == (code, record["device_report"]["driver_log"])

    wave.board.fault = ""
    fails(wave, ["probe", nbg], 10, PREFLIGHT, words="wavenn phase start --device adb:")
    assert wave.launches() == 1


def test_unstable_outputs(wave, nbg):
    wave.board.fault = "unstable"
    fails(wave, ["probe", nbg], 19, NATIVE, "semantic", "the same inputs")


@pytest.mark.parametrize(
    ("fault", "seconds", "stage"), [("hang", 2, "context"), ("hang-in-teardown", 5, "cleanup")]
)
def test_the_watchdog_ends_a_hang(wave, nbg, fault, seconds, stage):
    wave.board.fault = fault
    fails(wave, ["probe", nbg, "--watchdog", seconds, "--deadline", 60], 21, NATIVE, stage)
    assert_stopped(wave)


@BOTH_PROTOCOLS
def test_the_hosts_deadline_stops_only_the_client(wave, nbg):
    wave.board.fault = "hang"
    arguments = ["probe", nbg, "--watchdog", 30, "--deadline", 0.6]
    fails(wave, arguments, 21, "native-timeout", words="may still run")
    assert_stopped(wave)


@pytest.mark.parametrize("protocol", ["old", "shell_v2"])
def test_unplugging_mid_run(plug_in, wave_libraries, nbg, protocol):
    rig = plug_in(wave_libraries, protocol)
    rig.start_phase()
    rig.at_launch(rig.daemon.unplug)
    fails(rig, ["probe", nbg], 22, "adb-failure", words="exit marker")
    assert_stopped(rig)
    fails(rig, ["probe", nbg], 10, "adb-unavailable")


@pytest.mark.parametrize(("state", "cure"), [("offline", "replug"), ("unauthorized", "key")])
def test_an_unusable_device(plug_in, wave_libraries, nbg, state, cure):
    rig = plug_in(wave_libraries, state=state)
    fails(rig, ["probe", nbg], 10, "adb-unavailable", words=cure)
    assert cure in rig.json("doctor", code=10)["checks"]["adb"]["text"]
    assert rig.daemon.log == []


def test_a_missing_client(wave, nbg, tmp_path):
    fails(wave, ["probe", nbg], 10, "adb-unavailable", words="install", env={"PATH": tmp_path})


@pytest.mark.parametrize(
    ("old", "new", "classification"),
    [(b"wavenn-end", b"", "adb-failure"), (b"code=0", b"code=zero", UNREADABLE)],
)
def test_damaged_output(wave, nbg, old, new, classification):
    wave.daemon.edit_output = lambda text: text.replace(old, new) if b"-result" in text else text
    fails(wave, ["probe", nbg], 22, classification)
    assert_stopped(wave)


def test_a_full_tmp(wave, nbg):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    wave.daemon.edit_push = refuse
    fails(wave, ["probe", nbg], 10, PREFLIGHT, words="no space")
    assert sum(request.startswith("push") for request in wave.daemon.log) == 1
    assert_cleaned(wave, launches=0)


def test_a_file_damaged_on_its_way_there(wave, nbg):
    wave.daemon.edit_push = lambda data: data[:-1]
    fails(wave, ["probe", nbg], 12, PREFLIGHT, words="another hash")
    assert_cleaned(wave, launches=0)


def test_results_damaged_on_their_way_back(wave, nbg):
    wave.daemon.edit_pull = lambda data: data[:-1] + bytes([data[-1] ^ 1])
    fails(wave, ["probe", nbg], 22, "adb-failure", words="damaged")
    assert wave.launches() == 1 and wave.state() == "HALTED"


def test_a_root_that_stays(plug_in, wave_libraries, nbg):
    rig = plug_in(wave_libraries)
    rig.start_phase()
    rig.board.install("rm", "exit 0")
    fails(rig, ["probe", nbg], 20, AFTERWARDS, "cleanup", "is gone")
    assert rig.state() == "HALTED"


CHANGES = {
    "rebooted": lambda board: board.write("proc/sys/kernel/random/boot_id", "another"),
    "holds the NPU": lambda board: board.process(900, "a (b) c", holds_npu=True),
    "cannot take a health snapshot": lambda board: (
        board.root / "proc/sys/kernel/random/boot_id"
    ).unlink(),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_good_result_is_no_success_if_the_board_changed(wave, nbg, tmp_path, words):
    wave.at_launch(lambda: CHANGES[words](wave.board))
    fails(wave, ["probe", nbg, "-o", tmp_path / "out.npz"], 20, AFTERWARDS, "cleanup", words)
    assert wave.launches() == 1 and wave.state() == "HALTED"
    assert not (tmp_path / "out.npz").exists()


def flipped(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]


FILES = [
    (synthetic_nbg()[:300], 11, NATIVE, "nbg-envelope"),
    (synthetic_nbg(version=0x30000), 11, NATIVE, "nbg-version"),
    (synthetic_nbg(rank=7), 11, NATIVE, "nbg-io"),
    (flipped(synthetic_nbg()), 12, PREFLIGHT, "nbg-envelope"),
    (synthetic_nbg(target=0x88), 15, NATIVE, "nbg-target"),
]


@pytest.mark.parametrize("case", FILES, ids=lambda case: f"{case[1]}-{case[3]}")
def test_a_bad_file_is_never_staged(wave, tmp_path, case):
    (tmp_path / "bad.nb").write_bytes(case[0])
    fails(wave, ["probe", tmp_path / "bad.nb"], *case[1:])
    assert not any(request.startswith("push") for request in wave.daemon.log)
    assert_cleaned(wave, launches=0)


def test_a_pinned_hash(wave, nbg):
    fails(wave, ["probe", nbg, "--sha256", "0" * 64], 12, PREFLIGHT, words="pinned")
    assert wave.daemon.log == []


def test_trouble_on_the_host(wave, nbg, tmp_path):
    (tmp_path / "file").touch()
    fails(wave, ["probe", nbg], 1, "internal-error", env={"TMPDIR": tmp_path / "file"})
    assert_cleaned(wave, launches=0)


@pytest.fixture
def through_nnsdk(tmp_path):
    (tmp_path / "stock.nb").write_bytes(synthetic_nbg())
    return ["probe", tmp_path / "stock.nb", "--via", "nnsdk"]


def test_libnnsdk(wave, through_nnsdk):
    record = wave.json(*through_nnsdk)
    assert record["responds_to_inputs"]
    assert record["device_report"]["driver_log"].count("aml_module_destroy") == 1
    assert_cleaned(wave)


DEFECTS = [
    ("null-context", 15, NATIVE, "context", "null"),
    ("small-context", 15, NATIVE, "context", "small pointer"),
    ("exit-in-parser", 22, UNREADABLE, None, "status 0"),
    ("input-status", 16, NATIVE, "input", "status -1"),
    ("input-dropped", 19, NATIVE, "semantic", "same outputs"),
    ("run-dropped", 19, NATIVE, "semantic", "same outputs"),
    ("run-error", 17, NATIVE, "execute", "0x1"),
    ("null-list", 18, NATIVE, "retrieve", "null"),
    ("small-list", 18, NATIVE, "retrieve", "small pointer"),
    ("unaligned-list", 18, NATIVE, "retrieve", "unaligned"),
    ("count", 18, NATIVE, "retrieve", "33 outputs"),
    ("size", 18, NATIVE, "retrieve", "1024 bytes"),
    ("null-data", 18, NATIVE, "retrieve", "null"),
    ("unaligned-data", 18, NATIVE, "retrieve", "unaligned"),
    ("unmapped-data", 18, NATIVE, "retrieve", "unmapped"),
    ("destroy", 20, NATIVE, "cleanup", "status -1"),
]


@pytest.mark.parametrize(("fault", "code", "classification", "stage", "words"), DEFECTS)
def test_each_defect_of_libnnsdk(wave, through_nnsdk, fault, code, classification, stage, words):
    wave.board.fault = fault
    record = fails(wave, through_nnsdk, code, classification, stage, words)
    has_context = not fault.endswith(("context", "parser"))
    assert record["device_report"]["driver_log"].count("aml_module_destroy") == has_context
    assert wave.launches() == 1


def test_a_runtime_that_is_missing_or_incomplete(wave, through_nnsdk):
    library = wave.board.root / "usr/lib/libnnsdk.so"
    library.unlink()
    wave.start_phase()
    fails(wave, through_nnsdk, 13, NATIVE, words="cannot load libnnsdk.so")
    build_stand_in("nnsdk", library, "-DWITHOUT_DESTROY")
    wave.start_phase()
    fails(wave, through_nnsdk, 14, NATIVE, words="aml_module_destroy")


def test_the_manual_lists_the_whole_taxonomy():
    manual = (ROOT / "docs/errors.md").read_text()
    stages = re.findall(r'"([a-z-]+)"', (ROOT / "src/plan/stage.h").read_text())[1:]
    classes = re.findall(r'#define \w+ "(.+)"', (ROOT / "src/device/worker.h").read_text())
    assert (len(stages), len(classes)) == (13, 7)
    for name in [*stages, *classes, "success", "internal-error"]:
        assert f"| `{name}` |" in manual
    for code in range(10, 23):
        assert f"| {code} |" in manual
