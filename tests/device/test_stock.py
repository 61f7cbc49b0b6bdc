"""Stock images, with no profile and nobody to start a phase."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from device.board import LOGIN
from device.images import IMAGES
from session.samples import only, reseal

HEALTHY_LINES = [
    "EXT4-fs (mmcblk0p2): recovery complete",
    "platform regulatory.0: Direct firmware load for regulatory.db failed with error -2",
    "usb 1-1: device descriptor read/64, error -71",
    "Bluetooth: hci0: command 0x1003 tx timeout",
    "md: md0: recovery done.",
    "fec 30be0000.ethernet eth0: AXI bus error",
    "weston[412]: segfault at 0",
    "galcore: clk_get 2d core clock failed, disable 2d/vg!",
    "galcore: power state changed",
]

FAULT_LINES = [
    "[galcore]: GPU[0] hang, automatic recovery.",
    "[galcore]: recovery done",
    "AXI BUS ERROR",
    "MMU exception is detected.",
    "  DMA appears to be stuck at this address:",
    "====>>>>npu hardware reset end!",
    "[galcore]: NP[0] core0 hang, automatic recovery.",
    "[galcore]: Stop driver to keep scene.",
    "***   MMU ERROR DUMP   ***",
]


class Product:
    """A board with a qualified package, and a strict program that runs it."""

    def __init__(self, board, model):
        self.board, (self.model, self.inputs) = board, model
        for name, seen in enumerate(np.random.default_rng(5).uniform(0, 1.1, (4, 1, 4, 64))):
            np.savez(board.folder / f"{name}.npz", x=seen.astype("f4"))
        flags = [
            "--precision",
            "u8",
            "--mode",
            "strict",
            "--calibrate",
            *board.folder.glob("*.npz"),
        ]
        board("compile", self.model, "-o", "package", *flags)
        board("qualify", "package", "--inputs", self.inputs)
        self.words = ["run", "package", "--inputs", self.inputs, "--outputs", "out.npz", "--force"]
        self.words += ["--mode", "strict"]
        feed = dict(np.load(self.inputs))
        (self.expected,) = onnxruntime.InferenceSession(self.model).run(None, feed)

    def run(self, *before):
        outputs = self.board.folder / "out.npz"
        outputs.unlink(missing_ok=True)
        done = self.board.run(*before, self.board.program, *self.words, "--json")
        np.testing.assert_allclose(np.load(outputs)["y"], self.expected, atol=0.06)
        evidence = json.loads(done.stdout)["evidence"]
        assert (evidence["provider"], evidence["runtime"]["kind"]) == ("npu", "board")
        return evidence

    def fails(self, code=10):
        return self.board(*self.words, code=code).stderr


@pytest.fixture(scope="module")
def products(stock_board, model):
    made = {}

    def give(image):
        if image not in made:
            made[image] = Product(stock_board(image), model)
        board = made[image].board
        board.fault = ""
        board.reboot()
        return made[image]

    return give


@pytest.mark.parametrize("image", [name for name in IMAGES if IMAGES[name].target != "wave"])
def test_it_works_as_it_comes(stock_board, products, image):
    new, facts = stock_board(image), IMAGES[image]
    checks = new.json("doctor")["checks"]
    assert checks["board"]["text"].endswith(f"(profile {facts.profile})")
    assert checks["target"]["text"].startswith(facts.target)
    assert checks["libOpenVX"]["text"].startswith(f"/{facts.folder}/libOpenVX.so")
    assert (new.phase()["state"], new.phase()["automatic"]) == ("READY", True)
    products(image).run()


def test_a_wave_is_still_started_and_cleared_by_a_person(stock_board, nbg):
    wave = stock_board("wave")
    assert "no phase has been started" in wave("probe", nbg, code=10).stderr
    assert wave.json("phase", "start", "--reason", "new")["profile"]["discipline"] == "strict"
    wave("probe", nbg)
    wave.reboot()
    assert "rebooted" in wave("probe", nbg, code=10).stderr
    wave.reboot()
    assert "HALTED" in wave("probe", nbg, code=10).stderr


def test_what_is_no_fault_of_the_npu_does_not_halt(products):
    product = products("imx8mp-nxp")
    board, first = product.board, product.run()
    number = board.phase()["number"]

    board.log(*HEALTHY_LINES)
    board.write("sys/module/galcore/parameters/powerManagement", 0)
    (board.driver / "libOpenVX.so").unlink()
    shutil.copy(shutil.which("sleep"), board.folder / "weston")
    seen = product.run("sh", "-c", 'exec 7<>/dev/galcore; ./weston 600 & exec "$@" 7>&-', "sh")
    assert [holder["name"] for holder in seen["device_report"]["health_after"]["holders"]] == [
        "weston"
    ]
    board.kernel_log.write_text("")
    board.log(*["the log has rolled over"] * 300)
    assert len(product.run()["device_report"]["health_before"]["kernel_log"]) == 200
    assert board.phase()["number"] == number

    board.reboot()
    assert product.run()["runtime"] == first["runtime"]
    assert (board.phase()["number"], board.phase()["reason"]) == (
        number + 1,
        "the board has rebooted",
    )


@pytest.mark.parametrize("line", FAULT_LINES)
def test_each_fault_line_halts_until_a_reboot(products, line):
    product = products("stm32mp25")
    product.board("doctor")
    product.board.log(line, *["chatter"] * 500)
    said = product.fails()
    assert line.strip() in said and "reboot the board" in said
    assert product.board.phase()["state"] == "HALTED"


def test_a_fault_counts_wherever_it_is_in_this_boots_log(products):
    product = products("stm32mp25")
    product.board.log("AXI BUS ERROR")
    assert "AXI BUS ERROR" in product.fails()
    product.board("phase", "start", "--reason", "another program's fault")
    product.run()
    product.board.kernel_log.write_text("[ 9.0] rolled over\n[ 9.1] AXI BUS ERROR\n")
    assert "AXI BUS ERROR" in product.fails()
    product.board.write("proc/sys/kernel/random/boot_id", "with a log that outlasts it")
    product.run()


def test_the_reset_counter_needs_no_log(stock_board, products):
    product = products("vim3")
    board, dmesg = product.board, (product.board.bin / "dmesg").read_text()
    board.install("dmesg", "exit 1")
    assert "hardwareResetNum" in board.json("doctor")["checks"]["health"]["text"]
    product.run()
    board.write("sys/module/galcore/parameters/hardwareResetNum", 1)
    assert "from 0 to 1" in product.fails() and board.phase()["state"] == "HALTED"
    board.reboot()
    assert "from 0 to 1" in product.fails()
    board.reboot()
    board.write("sys/module/galcore/parameters/hardwareResetNum", 0)
    product.run()
    (board.bin / "dmesg").write_text(dmesg)

    blind = stock_board("stm32mp25")
    blind.install("dmesg", "exit 1")
    assert "would go unseen" in blind.json("doctor", code=10)["checks"]["health"]["text"]


def test_a_driver_that_is_late_is_refused_and_nothing_halts(products):
    product = products("stm32mp25")
    link = product.board.driver / "libOpenVX.so.1"
    link.rename(hidden := link.with_name("hidden"))
    assert "is in /vendor/lib:" in product.fails()
    hidden.rename(link)
    product.run()


@pytest.mark.parametrize(
    ("fault", "limit", "code", "state"),
    [
        ("execute", (), 17, "HALTED"),
        ("hang-in-run", ("--watchdog", 3, "--deadline", 60), 21, "HALTED"),
        ("hang-in-run", ("--deadline", 3), 21, "HALTED"),
        ("killed", (), 22, "READY"),
        ("abort", (), 22, "READY"),
        ("release", (), 20, "READY"),
    ],
)
def test_only_a_failed_or_hung_run_is_a_workers_proof_of_a_fault(
    products, fault, limit, code, state
):
    product = products("vim3")
    product.board("doctor")
    product.board.fault = fault
    product.board(*product.words, *limit, code=code)
    assert product.board.phase()["state"] == state


def test_the_identity_is_what_the_loader_maps(products):
    product = products("stm32mp25")
    board, runtime = product.board, product.run()["runtime"]
    libraries = runtime["facts"]["libraries"]
    assert {"libOpenVX.so", "libNNArchPerf.so", "libEmulator.so"} <= libraries.keys()
    assert not libraries.keys() & {"libc.so", "libm.so", "libCLC.so"} and all(libraries.values())

    board.write("usr/lib/libGAL.so", "stale, and behind the one in /vendor/lib")
    board.write("usr/lib/libnnsdk.so", "never loaded")
    assert product.run()["runtime"] == runtime

    for name in ("libNNArchPerf.so", "libvdtproxy.so"):  # one is hidden, and one is in no list
        file, original = board.driver / name, board.sdk / "lib" / name
        was_there = file.exists()
        file.unlink(missing_ok=True)
        file.write_bytes(original.read_bytes() + b"another build")
        assert "not compiled and qualified for this board's runtime" in product.fails()
        assert board.phase()["state"] == "READY"
        file.unlink()
        if was_there:
            file.symlink_to(original)
        assert product.run()["runtime"] == runtime


def test_old_phases_are_removed_unless_a_person_started_them(products):
    product = products("vim3")
    product.board("doctor")
    newest = Path(product.board.phase()["path"])
    record = json.loads(newest.read_text())
    for number, change in enumerate([{}, {"state": "HALTED"}, {"automatic": False}], 501):
        newest.with_name(f"{number:06}.json").write_text(json.dumps(record | change))
    newest.rename(newest.with_name("000600.json"))
    for _ in range(3):
        product.board.reboot()
        product.board("doctor")
    assert [path.stem for path in sorted(newest.parent.glob("0005*"))] == ["000503"]


def test_a_stored_profile_follows_the_defaults_of_this_release(products):
    product = products("vim3")
    product.board("doctor")
    path = Path(product.board.phase()["path"])
    record = json.loads(path.read_text())
    record["profile"]["fault_lines"] = ["all that an earlier release knew"]
    path.write_text(json.dumps(record))
    product.board.log("AXI BUS ERROR")
    assert "AXI BUS ERROR" in product.fails()


def test_a_generic_record_of_the_first_release_gets_the_ordinary_guard(products):
    product = products("imx8mp-community")
    product.board("doctor")
    path = Path(product.board.phase()["path"])
    record = json.loads(Path(__file__).with_name("phase-1.json").read_text())
    record["profile"] |= {"name": "generic", "recognised_by": [], "root": ""}
    path.write_text(json.dumps(record | {"device": "local"}))
    assert product.board.phase()["state"] == "HALTED"
    product.board.log(*HEALTHY_LINES)
    product.run()


def test_a_receipt_that_names_the_board_as_the_first_release_did_still_counts(stock_board, model):
    product = Product(stock_board("vim3"), model)
    package, listed = product.board.folder / "package", product.board.phase()["snapshot"]
    facts = {"kind": "board", "libraries": listed["libraries"], "target": 0x88}
    digest = hashlib.sha256(json.dumps(facts, indent=2, sort_keys=True).encode() + b"\n")
    runtime = {"id": f"board-88-{digest.hexdigest()[:12]}", "kind": "board", "facts": facts}
    build = only(package, "build.json")
    build.write_text(build.read_text().replace(build.parent.name, runtime["id"]))
    seal = reseal(build, runtime=runtime)
    reseal(only(package, "receipt.json"), runtime=runtime, build_seal=seal)
    build.parent.rename(package / "runtimes" / runtime["id"])
    product.board.write("usr/lib/libnnsdk.so", "in a folder that it did not look into")
    product.board("compile", "package", "--mode", "strict")
    assert product.run()["runtime"] == runtime
    product.board.write("lib/libCLC.so", "a stranger's")
    assert "not compiled and qualified for this board's runtime" in product.fails()


def test_local_and_remote_workers_get_the_same_clean_environment(local_board, wave, nbg):
    local_board.start_phase()
    found = []
    for rig in (local_board, wave):
        rig.board.fault = "tell-environment"
        log = rig.json("probe", nbg, env=LOGIN)["device_report"]["driver_log"]
        settings = [line.replace(str(rig.board.root), "") for line in log.splitlines()]
        own = [f"setting {name}=" for name in rig.board.settings]
        found.append(
            {s for s in settings if s.startswith("setting ") and not s.startswith((*own,))}
        )
    assert (
        found[0]
        == found[1]
        == {
            "setting VIVANTE_SDK_DIR=/usr",
            "setting LD_LIBRARY_PATH=/usr/lib:/usr/lib",
            "setting WAVENN_OPENVX=/usr/lib/libOpenVX.so",
        }
    )


def test_an_ordinary_remote_board(plug_in, wave_libraries, nbg):
    rig = plug_in(wave_libraries, "shell_v2", base="generic")
    rig.start_phase()
    rig("probe", nbg)
    rig.board.reboot()
    rig.board.log(*HEALTHY_LINES)
    rig.board.process(77, "weston", holds_npu=True)
    rig("probe", nbg)
    rig.board.fault = "abort"
    rig("probe", nbg, code=22)
    assert (rig.state(), rig.board.staged()) == ("READY", [])
    rig.board.fault = ""
    rig.at_launch(lambda: rig.board.log("MMU exception is detected."))
    assert "MMU exception" in rig("probe", nbg, code=20).stderr
    assert rig.state() == "HALTED"
    rig.assert_nothing_forbidden()
