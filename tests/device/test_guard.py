"""The phase guard, health snapshots and `doctor`."""

import json
import os
import pwd
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from device.adbd import wait_for
from device.board import synthetic_nbg


@pytest.fixture
def probe(tmp_path):
    """The cheapest thing that launches a worker."""
    (tmp_path / "stock.nb").write_bytes(synthetic_nbg())
    return ["probe", tmp_path / "stock.nb", "--via", "nnsdk"]


def test_only_a_person_starts_a_waves_first_phase(plug_in, wave_libraries, probe):
    rig = plug_in(wave_libraries)
    rig.board.install("uname", '[ "$1" = -m ] && echo x86_64 || echo 5.4.242-ab575')
    assert f"wavenn phase start --device {rig.device} --reason" in rig(*probe, code=10).stderr
    assert len(rig.daemon.log) == 1 and rig.state() is None
    rig("phase", "start", code=2)
    rig("phase", "start", "--reason", " ", code=2)
    shown = rig.start_phase().stdout
    assert "Nothing is ignored" in shown and "atbm" in shown and "audioserver" in shown
    assert rig.launches() == 0
    rig(*probe)
    boards = rig.wavenn.json("phase", "show", env=rig.env)["boards"]
    assert [(board["device"], board["state"]) for board in boards] == [(rig.device, "READY")]


@pytest.mark.skipif(Path("/dev/galcore").exists(), reason="this machine has an NPU")
def test_a_pc_is_told_that_it_has_no_npu(wavenn, probe, tmp_path):
    done = wavenn(*probe, "--device", "local", code=10, env={"WAVENN_HOME": tmp_path})
    assert "/dev/galcore is absent" in done.stderr


def rotate(board):
    board.kernel_log.write_text("")
    board.log(*["quiet"] * 30)


CHANGES = {
    "rebooted": (10, lambda board: board.write("proc/sys/kernel/random/boot_id", "another")),
    "no overlap": (10, rotate),
    "MMU exception": (10, lambda board: board.log("MMU exception is detected.")),
    "GPU_HANG": (10, lambda board: board.log("galcore: GPU_HANG, automatic recovery", "fine")),
    "atbm": (10, lambda board: board.log("[atbm_log]: tx failed")),
    "libGAL.so": (12, lambda board: board.write("usr/lib/libGAL.so", "another")),
    "libCLC.so": (12, lambda board: board.write("usr/lib/libCLC.so", "a stranger's")),
    "nanoqFreq": (10, lambda board: board.write("sys/module/galcore/parameters/nanoqFreq", 35)),
    "service audioserver": (10, lambda board: board.process(412, "audioserver", started=999)),
    "pid 77": (10, lambda board: board.process(77, "stranger", holds_npu=True)),
    "galcore is absent": (10, lambda board: (board.root / "dev/galcore").unlink()),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_halts_and_latches(wave, probe, words):
    code, change = CHANGES[words]
    change(wave.board)
    error = wave.json(*probe, code=code)["error"]
    assert words in error["message"] and error["classification"] == "preflight-rejected"
    wave.board.reset()
    assert words in wave(*probe, code=10).stderr
    assert wave.launches() == 0


def test_a_new_phase_keeps_the_old_record_and_its_profile(wave, probe):
    rotate(wave.board)
    wave(*probe, code=10)
    second = wave.json("phase", "start", "--reason", "it's <fine>\nnow")
    assert (second["number"], second["reason"]) == (2, "it's <fine>\nnow")
    first = json.loads(Path(second["path"]).with_name("000001.json").read_text())
    assert first["state"] == "HALTED" and "overlap" in first["halt_reason"]
    wave(*probe)


def test_a_change_during_staging_is_seen_before_the_launch(wave, probe):
    def change(request):
        if request.startswith("push") and request.endswith("requests"):
            wave.board.log("Internal error: Oops: 96000005")

    wave.daemon.hook = change
    assert "Oops" in wave(*probe, code=10).stderr
    assert wave.launches() == 0 and wave.state() == "HALTED"


def test_harmless_lines_pass_and_a_long_log_is_read_to_its_overlap(wave, probe):
    wave.board.log("link state changed", "debugfs: default set", *["chatter"] * 3000)
    wave(*probe)
    assert len(wave.json("phase", "show")["snapshot"]["kernel_log"]) == 200
    wave.board.log("BUG: deep in the noise", *["chatter"] * 3000)
    assert "deep in the noise" in wave(*probe, code=10).stderr


def test_the_ignore_list(wave, probe):
    wave.board.process(412, "audioserver", holds_npu=True)
    assert "--accept-ignore-list" in wave.start_phase(code=10).stderr
    assert "These are ignored" in wave.start_phase("--accept-ignore-list").stdout
    wave.board.log("[atbm_log]: tx failed")
    assert wave.json(*probe)["device_report"]["ignored"] == [
        {"holder": {"pid": 412, "name": "audioserver"}},
        {"kernel_line": "[  251.000000] [atbm_log]: tx failed"},
    ]
    wave.board.log("galcore: timeout while atbm held the bus")
    wave(*probe, code=10)


def test_a_second_controller_runs_and_a_killed_one_leaves_halted(wave, probe):
    go_on = threading.Event()
    wave.at_launch(go_on.wait)
    words = [wave.wavenn.path, *probe, "--device", wave.device]
    with subprocess.Popen(words, env={**os.environ, **wave.env}) as first:
        try:
            wait_for(wave.launches, "the launch")
            wave.daemon.hook = lambda request: None
            wave(*probe)
            assert "another wavenn" in wave.start_phase(code=10).stderr
            shown = wave.json("phase", "show")
            assert (shown["state"], shown["in_use"], shown["sessions"]) == ("READY", True, 1)
        finally:
            first.kill()
            go_on.set()
    assert "no cleanup was verified" in wave(*probe, code=10).stderr
    assert wave.launches() == 2


def test_a_controller_killed_at_any_request_leaves_the_truth(ready_boards, probe):
    rig = ready_boards("old")
    rig(*probe)
    requests = list(rig.daemon.log)
    staging = next(i for i, request in enumerate(requests) if "mkdir" in request)
    for count in range(1, len(requests) + 1):
        rig, started = ready_boards("old"), []

        def kill(_, log=rig.daemon.log, count=count, started=started):
            if len(log) == count:
                wait_for(lambda: started, "the start")
                started[0].kill()
                raise ConnectionResetError  # so that the request is not served

        rig.daemon.hook = kill
        words = [rig.wavenn.path, *probe, "--device", rig.device]
        started.append(subprocess.Popen(words, env={**os.environ, **rig.env}))
        assert started[0].wait() == -signal.SIGKILL
        assert rig.state() == ("READY" if count <= staging else "HALTED")


def test_a_record_of_the_first_release_is_read_whole(wave):
    stored = Path(__file__).with_name("phase-1.json").read_text()
    Path(wave.json("phase", "show")["path"]).write_text(stored)
    shown, record = wave.json("phase", "show"), json.loads(stored)
    for key in record.keys() - {"device", "number"}:
        assert shown[key] == record[key]


def test_a_damaged_record_counts_as_halted(wave, probe):
    record = Path(wave.json("phase", "show")["path"])
    record.write_text(record.read_text()[:200])
    assert "counts as HALTED" in wave(*probe, code=10).stderr
    wave.start_phase()
    wave(*probe)


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ({"base": "wave", "servics": []}, "no key 'servics'"),
        ({"base": "wave", "services": "one"}, "list"),
        ({"root": ""}, "'base'"),
        ({"base": "vim3", "discipline": "lax"}, "'discipline'"),
        ({"base": "generic", "fault_lines": ["GPU[0"]}, "regular expression"),
        ({"base": "wave", "files": [f"/{n:0100}" for n in range(50)]}, "4,096"),
    ],
)
def test_a_bad_profile(wave, tmp_path, profile, words):
    (tmp_path / "p.json").write_text(json.dumps(profile))
    done = wave("phase", "start", "--reason", "x", "--profile", tmp_path / "p.json", code=1)
    assert words in done.stderr


def test_a_wave_is_recognised_by_its_kernel(plug_in, wave_libraries):
    rig = plug_in(wave_libraries)
    rig.board.install("uname", "echo 5.4.242-ab575")
    rig.board.install("ls", "true")  # with no root in the profile, this machine is the board
    checks = rig.json("doctor", code=10)["checks"]
    assert "profile wave" in checks["board"]["text"]
    assert "phase start" in checks["phase"]["text"]


def test_doctor(wave):
    wave.board.write("sys/module/galcore/parameters/nanoqFreq", 350000000)
    checks = wave.json("doctor", code=10)["checks"]
    assert checks["driver"]["text"] == "galcore 6.4.19:946407"
    assert checks["target"]["text"] == "wave (chip 0x1000000e)"
    assert "absent" in checks["libCLC"]["text"]
    assert checks["clock"]["status"] == "note" and "350000000" in checks["clock"]["text"]
    assert "would halt" in checks["phase"]["text"]
    assert wave.launches() == 0 and wave.state() == "READY"


def test_a_service_with_no_home_has_its_users(wavenn):
    env = {"WAVENN_HOME": "", "XDG_CACHE_HOME": "", "HOME": ""}
    done = subprocess.run([wavenn.path, "doctor", "--device", "sim"], env=env, capture_output=True)
    assert os.fsencode(f"{pwd.getpwuid(os.geteuid()).pw_dir}/.cache/wavenn/") in done.stdout


def test_doctor_without_the_sdk(wavenn, tmp_path):
    checks = wavenn.json("doctor", "--device", "sim", code=10, env={"WAVENN_HOME": tmp_path})
    assert "wavenn fetch sdk" in checks["checks"]["sdk"]["text"]


@pytest.mark.parametrize("name", ["usb", "adb:", "ssh:", "ssh:-v", "ssh:a b"])
def test_a_malformed_device_is_refused(wavenn, tmp_path, name):
    wavenn("doctor", f"--device={name}", code=2, env={"PATH": tmp_path})
