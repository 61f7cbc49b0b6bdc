"""`wavenn doctor --report`, on the simulator and on the test boards."""

import getpass
import json
import re
import socket

import pytest

MMU_FAULT = "[galcore]: MMU exception is detected"
NEVER_ON_A_BOARD = {"negative-pad", "nested-concat", "stride-of-padding"}
PRIVATE = ["alice", "kitchen-box", "192.168.7.2", "de:ad:be:ef:00:01"]


def results(report, section):
    return {entry["name"]: entry["result"] for entry in report[section]}


def names_with(report, section, result):
    return {name for name, own in results(report, section).items() if own == result}


def simulate(wavenn, folder, *flags):
    done = wavenn("doctor", "--report", *flags, cwd=folder)
    return done.stdout, json.loads((folder / "wavenn-report.json").read_text())


@pytest.fixture(scope="module")
def simulated(wavenn, sdk, tmp_path_factory):
    return simulate(wavenn, tmp_path_factory.mktemp("report"))


def test_the_simulator_passes_the_controls_and_shows_its_faults(simulated):
    _, report = simulated
    assert (report["device"], report["target"], report["is_complete"]) == (
        "simulator",
        "wave",
        True,
    )
    assert set(results(report, "controls").values()) == {"exact"}
    assert names_with(report, "faults", "absent") == {"column-range"}
    assert names_with(report, "faults", "aborts") == {"negative-pad", "stride-of-padding"}
    assert not names_with(report, "faults", "refused")
    assert {"shared-kernel", "interleaved-channels"} < names_with(report, "faults", "present")


def test_the_simulator_is_never_timed(simulated):
    text, report = simulated
    assert all(layer["estimate"]["cycles"] > 0 for layer in report["layers"])
    assert "measured" not in text + json.dumps(report)
    assert text.count("ms by estimate") == len(report["layers"]) > 2


def test_another_chip_has_other_faults(wavenn, sdk, tmp_path):
    _, report = simulate(wavenn, tmp_path, "--target", "a311d")
    assert results(report, "controls")["conv1d"] == "not run"
    faults = results(report, "faults")
    assert (faults["column-range"], faults["shared-kernel"]) == ("present", "absent")


@pytest.mark.slow
@pytest.mark.parametrize("device", ["sim:6.57.1", "sim:6.42.0"])
@pytest.mark.parametrize("target", ["a311d", "s905d3", "imx8mp", "stm32mp25", "a733", "t527"])
def test_no_driver_aborts_on_what_a_board_gets(wavenn, sdk, tmp_path, device, target):
    _, report = simulate(wavenn, tmp_path, "--target", target, "--device", device)
    assert report["is_complete"] and names_with(report, "faults", "aborts") <= NEVER_ON_A_BOARD
    if target == "stm32mp25":
        assert {"dilated-shader", "layer-norm"} < names_with(report, "faults", "present")


def test_the_file_is_checked_before_any_work(wavenn, tmp_path):
    (tmp_path / "mine.json").write_text("kept")
    for name in ("mine.json", "nowhere/report.json"):
        assert wavenn("doctor", "--report", tmp_path / name, code=1).stdout == ""
    assert "--report" in wavenn("doctor", tmp_path / "new.json", code=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def report_of(rig, tmp_path, code=0):
    """The report, which must hold nothing of the board's owner or of this machine's."""
    path = tmp_path / "sent" / "report.json"
    path.parent.mkdir(exist_ok=True)
    rig("doctor", "--report", path, "--force", code=code)
    assert list(path.parent.iterdir()) == [path]
    text = path.read_text()
    words = set(re.findall(r"[\w.-]+", text))
    assert "/" not in text and not words & {socket.gethostname(), getpass.getuser()}
    for secret in [*PRIVATE, "6e1f0c52", "all is well", *rig.device.split(":")[1:]]:
        assert secret not in text
    return json.loads(text)


def give_owner(board):
    system = "Linux kitchen-box 5.4.242-alice #1 SMP x86_64 GNU/Linux"
    board.install("uname", f'[ "$1" = -m ] && echo x86_64 || echo "{system}"')
    board.log("eth0: de:ad:be:ef:00:01 has 192.168.7.2")


def test_a_board_is_timed_and_meets_no_case_that_would_halt_it(local_board, simulated, tmp_path):
    give_owner(local_board.board)
    local_board.start_phase()
    report = report_of(local_board, tmp_path)
    assert local_board.state() == "READY"
    facts = {key: report[key] for key in ("device", "chip", "driver", "kernel", "is_complete")}
    assert list(facts.values()) == ["board", "0x1000000e", "6.4.19:946407", "5.4.242", True]
    assert report["parameters"]["nanoqFreq"] == "838860800"
    assert set(results(report, "layers").values()) == {"right"}
    for layer, estimated in zip(report["layers"], simulated[1]["layers"], strict=True):
        assert layer["measured"]["median_ms"] > 0 and layer["estimate"] == estimated["estimate"]
    expected = results(simulated[1], "faults") | dict.fromkeys(NEVER_ON_A_BOARD, "not run")
    assert results(report, "faults") == expected


def test_a_halt_midway_keeps_what_was_done(wave, tmp_path):
    line = f"{MMU_FAULT} in /home/alice/app on kitchen-box"
    wave.at_launch(lambda: wave.launches() == 4 and wave.board.log(line))
    report = report_of(wave, tmp_path, code=20)
    first, second, *rest = report["controls"]
    assert (first["result"], second["result"], report["is_complete"]) == ("exact", "stopped", False)
    assert second["failure"]["signs"] == ["MMU exception is detected"]
    assert {entry["result"] for entry in rest + report["layers"] + report["faults"]} == {"not run"}
    assert (wave.state(), wave.launches()) == ("HALTED", 4)

    again = report_of(wave, tmp_path, code=10)
    assert (again["checks"]["phase"], wave.launches()) == ("problem", 4)
    assert again["signs"] == ["MMU exception is detected"]


def test_a_driver_that_refuses_all_is_no_driver_without_faults(local_board, tmp_path):
    local_board.start_phase()
    local_board.board.fault = "refuse-plan"
    report = report_of(local_board, tmp_path, code=1)
    assert set(results(report, "controls").values()) == {"refused"}
    assert report["controls"][0]["failure"]["driver_parts"] == ["vxGenerateNBG"]
    assert set(results(report, "faults").values()) == {"not run"}


def test_a_crash_ends_the_report_only_where_it_halts_the_board(stock_board, wave, tmp_path):
    board = stock_board("vim3")
    board.fault = wave.board.fault = "graph-abort"
    board("doctor", "--report", code=1)
    report = json.loads((board.folder / "wavenn-report.json").read_text())
    assert names_with(report, "controls", "aborts") == {"selecting", "non-symmetric", "int16"}
    assert names_with(report_of(wave, tmp_path, code=22), "controls", "stopped") == {"selecting"}


def test_a_board_that_does_not_answer_has_a_report_too(plug_in, wave_libraries, tmp_path):
    report = report_of(plug_in(wave_libraries, state="unauthorized"), tmp_path, code=10)
    assert (report["checks"]["adb"], report["is_complete"]) == ("problem", False)
    assert set(results(report, "controls").values()) == {"not run"}


def test_a_stock_board_needs_no_phase(stock_board):
    board = stock_board("vim3")
    path = board.folder / "wavenn-report.json"
    board.fault = "read"
    board("doctor", "--report", code=18)
    report = json.loads(path.read_text())
    assert (report["target"], report["parameters"]["hardwareResetNum"]) == ("a311d", "0")
    assert {"libOpenVX.so", "libGAL.so"} <= report["libraries"].keys()
    assert names_with(report, "controls", "stopped") == {"selecting"}

    board.write("sys/module/galcore/parameters/hardwareResetNum", 1)
    board("doctor", "--report", "--force", code=10)
    assert json.loads(path.read_text())["signs"] == ["hardwareResetNum"]
