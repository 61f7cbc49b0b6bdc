"""Boards behind the real adb and ssh clients. All listen on loopback, on ports of their own."""

import getpass
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from device.adbd import Daemon, Server, free_port, is_listening, wait_for
from device.board import Board, Rig, build_stand_in
from device.images import IMAGES, StockBoard


def build_front(folder):
    """A libOpenVX that passes its calls on to the one in `folder`."""
    link = ["-Wl,--no-as-needed,--disable-new-dtags,-z,initfirst", f"-Wl,-rpath,{folder}"]
    return build_stand_in("openvx", folder / "front", *link, folder / "libOpenVX.so.1", "-ldl")


@pytest.fixture(scope="session")
def tool(lacking):
    def find(name):
        return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or lacking(name)

    return find


@pytest.fixture(scope="session")
def sdk(wavenn, lacking):
    done = subprocess.run(
        [wavenn.path, "doctor", "--device", "sim"], capture_output=True, text=True
    )
    verdict, _, path = done.stdout.splitlines()[0].split(maxsplit=2)
    return Path(path) if verdict == "ok" else lacking("the vendor's SDK")


@pytest.fixture(scope="session")
def wave_libraries(sdk, tool, tmp_path_factory):
    """The simulator without libCLC, behind a libOpenVX that can be told to fail."""
    tool("busybox"), tool("openssl")
    folder = tmp_path_factory.mktemp("driver")
    for library in (sdk / "lib").glob("*.so*"):
        if library.name != "libCLC.so":
            (folder / library.name).symlink_to(library)
    return {
        "libOpenVX.so": build_front(folder),
        "libnnsdk.so": build_stand_in("nnsdk", folder / "nnsdk"),
    }


@pytest.fixture(scope="session")
def stock_board(wavenn, sdk, tool, tmp_path_factory):
    """Makes a new board of a stock image."""
    tool("busybox"), tool("openssl"), tool("bwrap")
    folder = tmp_path_factory.mktemp("front")
    (folder / "libOpenVX.so.1").symlink_to(sdk / "lib/libOpenVX.so.1")
    front = build_front(folder)

    def make(image):
        return StockBoard(tmp_path_factory.mktemp(image), IMAGES[image], sdk, front, wavenn.path)

    return make


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A small convolution, and inputs for it."""
    folder = tmp_path_factory.mktemp("model")
    random = np.random.default_rng(1)
    weights = onnx.numpy_helper.from_array(random.uniform(0.2, 1, (4, 4, 3)).astype("f4"), "w")
    ports = [onnx.helper.make_tensor_value_info(name, 1, [1, 4, 64]) for name in "xy"]
    node = onnx.helper.make_node("Conv", ["x", "w"], ["y"], pads=[1, 1])
    graph = onnx.helper.make_graph([node], "small", ports[:1], ports[1:], [weights])
    opsets = [onnx.helper.make_opsetid("", 13)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "m.onnx")
    np.savez(folder / "in.npz", x=random.uniform(0, 1, (1, 4, 64)).astype("f4"))
    return folder / "m.onnx", folder / "in.npz"


@pytest.fixture(scope="session")
def nbg(wavenn, sdk, model):
    package = model[0].with_name("package")
    wavenn("compile", model[0], "-o", package, "--mode", "strict", "--device", "sim")
    return package / wavenn.json("inspect", package)["nbg"][0]


@pytest.fixture(scope="session")
def adb_server(tool, tmp_path_factory):
    tool("adb")
    server = Server(tmp_path_factory.mktemp("adb"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def plug_in(wavenn, adb_server, tmp_path_factory):
    """Makes a new board with a daemon of its own."""
    daemons = []

    def make(libraries, protocol="old", state="device", base="wave"):
        board = Board(tmp_path_factory.mktemp("board"), libraries, base)
        daemons.append(Daemon(adb_server, board, protocol, state))
        return Rig(wavenn, board, f"adb:{daemons[-1].serial}", adb_server.env, daemons[-1])

    yield make
    for daemon in daemons:
        daemon.stop()


@pytest.fixture(scope="session")
def ready_boards(plug_in, wave_libraries):
    """Gives a healthy board whose phase is READY. It is made once, and put back for each test."""
    rigs = {}

    def give(protocol):
        if protocol not in rigs:
            rig = rigs[protocol] = plug_in(wave_libraries, protocol)
            rig.start_phase()
            rig("doctor")
            shutil.copytree(rig.board.home, rig.board.home.with_name("saved"))
        rig = rigs[protocol]
        rig.daemon.end_processes()
        rig.daemon.reset()
        rig.board.reset()
        shutil.rmtree(rig.board.home)
        shutil.copytree(rig.board.home.with_name("saved"), rig.board.home)
        return rig

    return give


@pytest.fixture
def wave(request, ready_boards):
    """Over the old protocol, as a Wave is, unless the test's parameter says shell_v2."""
    rig = ready_boards(getattr(request, "param", "old"))
    yield rig
    rig.assert_nothing_forbidden()


@pytest.fixture
def local_board(wavenn, wave_libraries, tmp_path):
    board = Board(tmp_path, wave_libraries)
    return Rig(wavenn, board, "local", board.environment())


@pytest.fixture
def ssh_board(wavenn, wave_libraries, tool, tmp_path):
    """A real sshd, which hands each command to the board's shell."""
    board, port = Board(tmp_path, wave_libraries), free_port()
    sockets = tempfile.TemporaryDirectory()  # a socket's path must be short
    key, clients = tmp_path / "key", tmp_path / "clients"
    subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    board.install_entry("login", 'sh -c "$SSH_ORIGINAL_COMMAND"')
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
        f"PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n"
        f"KexAlgorithms curve25519-sha256\nForceCommand {board.bin}/login\n"
        f"SetEnv HOME={tmp_path}\n"  # so that the user's own start-up files are not run
    )
    (tmp_path / "ssh_config").write_text(
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {key}\n"
        "IdentitiesOnly yes\nIdentityAgent none\nStrictHostKeyChecking no\n"
        f"UserKnownHostsFile /dev/null\nControlMaster auto\nControlPath {sockets.name}/s\n"
        "ControlPersist 20\n"
    )
    # ssh takes its configuration from the user's real home unless it is given another.
    clients.mkdir()
    command = shlex.join([tool("ssh"), "-F", str(tmp_path / "ssh_config")])
    (clients / "ssh").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (clients / "ssh").chmod(0o755)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # which the service would have made
    with (tmp_path / "sshd.log").open("w") as log:
        words = [tool("sshd"), "-D", "-e", "-f", tmp_path / "sshd_config"]
        server = subprocess.Popen(words, stderr=log)
    try:
        wait_for(lambda: server.poll() is not None or is_listening(port), "sshd's start")
        assert server.poll() is None, (tmp_path / "sshd.log").read_text()
        rig = Rig(wavenn, board, "ssh:vim3", {"PATH": f"{clients}:{os.environ['PATH']}"})
        rig.server = server
        yield rig
    finally:
        subprocess.run([clients / "ssh", "-O", "exit", "vim3"], capture_output=True)
        sockets.cleanup()
        server.terminate()
        server.wait()
