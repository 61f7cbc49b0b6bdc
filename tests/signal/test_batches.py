"""Folders of recordings through `vad` and `denoise`: in parallel, and resumed."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

MASK = ["--engine", "mask"]
GOOD = ["a.flac", "a.wav", "day/a.wav", "day/deep/b c.wav", "night/a.wav"]
RECORDS = ".wavenn-batch"


@pytest.fixture
def takes(data, tmp_path, monkeypatch):
    """The working folder has `in`, with like names, and a file that is no audio."""
    monkeypatch.chdir(tmp_path)
    speech = soundfile.read(data("audio/vad/testset-audio-01.flac"))[0]
    for i, name in enumerate(GOOD):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"in/{name}", speech[i * 9000 :][: 60000 - i * 9000], 16000)
    Path("in/notes.txt").write_text("no audio")
    return Path("in")


@pytest.fixture
def vad(wavenn, data):
    model = data("models/silero_vad.onnx")
    return lambda *arguments, **options: wavenn("vad", *arguments, "-m", model, **options)


def files(folder):
    found = (path for path in Path(folder).rglob("*") if RECORDS not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found if path.is_file()}


def redone(result):
    return [entry["file"] for entry in result["recordings"] if "resumed" not in entry]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_folder_is_denoised_as_its_files_are_alone(wavenn, takes, jobs):
    (takes / "day/broken.wav").write_text("no audio")
    os.mkfifo(takes / "pipe.wav")
    done = wavenn("denoise", "in/", "out", *MASK, "-j", jobs, "--json", code=1)
    result = json.loads(done.stdout)
    assert "2 files are left out" in done.stderr and "in/day/broken.wav" in done.stderr
    assert result["error"]["message"] == "1 of 6 recordings failed"
    assert redone(result) == sorted(f"in/{name}" for name in [*GOOD, "day/broken.wav"])
    evidence = [result["evidence"], *result["evidence"].get("other_sessions", [])]
    frames = sum(entry.get("frames", 0) for entry in result["recordings"])
    assert sum(each["denoise"]["frames"] for each in evidence) == frames
    assert (len(evidence) > 1) == (jobs > 1)
    for name in GOOD:
        Path("alone", name).parent.mkdir(parents=True, exist_ok=True)
        wavenn("denoise", takes / name, f"alone/{name}", *MASK)
    assert files("out") == files("alone")


@pytest.mark.parametrize("form", ["text", "jsonl", "csv"])
def test_a_folder_is_heard_as_its_files_are_alone(vad, takes, form):
    header = "file,start,end\n" * (form == "csv")
    alone = [vad(takes / name, "--format", form).stdout.removeprefix(header) for name in GOOD]
    assert vad(takes, "--format", form, "-j", 3).stdout == header + "".join(alone)


def test_like_names_stay_apart_in_outputs_and_in_labels(vad, takes):
    vad(takes, "--list-out", "out", "--format", "srt", "--segments-out", "out", "--outputs", "out")
    stems = ["a.flac", "a.wav", "day/a", "day/deep/b c", "night/a"]
    wanted = {stem + ending for stem in stems for ending in (".srt", ".npz", "-0001.wav")}
    assert wanted <= files("out").keys()
    assert vad("in/night/a.wav", "--format", "srt").stdout.encode() == files("out")["night/a.srt"]
    Path("all.rttm").write_text(vad(takes, "--format", "rttm").stdout)
    names = {line.split()[1] for line in Path("all.rttm").read_text().splitlines()}
    assert names == {"a.flac", "a.wav", "day/a", "b_c", "night/a"}
    vad(takes, "--list-out", "labels")
    for labels in "labels", "all.rttm":
        one, many = (
            json.loads(vad("in/day", "in/night", "--labels", labels, "--json", "-j", jobs).stdout)
            for jobs in (1, 3)
        )
        assert one["f1"] > 0.99 or labels == "labels"
        assert one["recordings"] == many["recordings"] and one["roc_auc"] == many["roc_auc"]
    assert json.loads(vad(takes, "--labels", "labels", "--json").stdout)["f1"] > 0.99


@pytest.mark.parametrize(
    ("operands", "names"),
    [
        (["in"], {"a", "day/a", "b_c", "night/a"}),
        (["in/a.wav", "in/day/a.wav", "in/night/a.wav"], {"a", "day/a", "night/a"}),
    ],
)
def test_an_rttm_line_counts_for_one_of_like_names(vad, takes, operands, names):
    os.unlink("in/a.flac")
    soundfile.write("in/night/a.wav", soundfile.read("in/a.wav")[0][12000:], 16000)
    Path("all.rttm").write_text(vad(*operands, "--format", "rttm").stdout)
    assert {line.split()[1] for line in Path("all.rttm").read_text().splitlines()} == names
    scored = json.loads(vad(*operands, "--labels", "all.rttm", "--json").stdout)
    assert min(entry["f1"] for entry in scored["recordings"]) > 0.99
    for name in "b", "c":
        shutil.copytree("in/day", name)
    unknown = vad("b/a.wav", "c/a.wav", "--labels", "all.rttm", code=1)
    assert "no labels for 'b/a'" in unknown.stderr


@pytest.mark.parametrize("other", ["in/a.flac", "in/day/a.wav"])
@pytest.mark.parametrize("labels", ["labels", "labels/a.rttm"])
def test_like_names_share_labels_that_do_not_tell_them_apart(vad, takes, other, labels):
    shutil.copy(other, "in/night/a.wav")
    os.mkdir("labels")
    vad(other, "--list-out", "labels/a.rttm")
    scored = json.loads(vad(other, "in/night/a.wav", "--labels", labels, "--json").stdout)
    assert scored["f1"] > 0.99


def test_outputs_never_become_inputs(wavenn, takes):
    for _ in range(2):
        assert len(wavenn.json("denoise", "in", "in/clean", *MASK, "--force")["recordings"]) == 5
    before = files("in")
    for place in "in", "in/day":
        assert "another folder" in wavenn("denoise", "in", place, *MASK, "--force", code=2).stderr
    globbed = ["in/a.flac", "in/a.wav", "in/day/a.wav"]
    assert "names a folder" in wavenn("denoise", *globbed, *MASK, "--force", code=2).stderr
    assert "with --resume," in wavenn("denoise", "in/a.wav", "b.wav", "--resume", code=2).stderr
    assert "same file" in wavenn("denoise", *globbed, "out", *MASK, code=2).stderr
    assert "is the input" in wavenn("denoise", *globbed[:2], "in", *MASK, "--force", code=1).stderr
    assert files("in") == before and not os.path.exists("out")


def test_a_folder_of_lists_hides_no_recording(vad, takes):
    for _ in range(2):
        done = vad(takes, "--list-out", "in/day", "--resume", "--json")
        assert len(json.loads(done.stdout)["recordings"]) == 5


def test_a_bad_model_stops_the_batch_once(wavenn, takes):
    done = wavenn("denoise", "in", "out", *MASK, "--model", "in/notes.txt", "-j", 2, code=1)
    assert done.stderr.count("AFC1") == 1 and not os.path.exists("out")


def test_what_is_said_of_the_model_is_said_once(wavenn, data, takes):
    command = ["denoise", "in", "out", "--model", data("models/zoo/gtcrn_stream.onnx"), "-j", 3]
    assert wavenn(*command).stderr.count("assumes") == 1
    os.unlink("out/night/a.wav")
    assert wavenn(*command, "--resume").stderr.count("assumes") == 1


def test_resuming_keeps_only_what_is_still_right(wavenn, takes):
    def resume(*flags, code=0):
        return wavenn.json("denoise", "in", "out", *MASK, "--resume", *flags, code=code)

    wavenn("denoise", "in", "out", *MASK)
    assert "--resume" in wavenn("denoise", "in", "out", *MASK, code=1).stderr
    assert redone(wavenn.json("denoise", takes.resolve(), "./out/", *MASK, "--resume")) == []

    was = os.stat("in/a.wav")
    Path("in/a.wav").write_bytes(Path("in/a.wav").read_bytes()[:-2] + b"\x01\x02")
    os.utime("in/a.wav", ns=(was.st_atime_ns, was.st_mtime_ns))
    os.unlink("out/day/a.wav")
    assert redone(resume()) == ["in/a.wav", "in/day/a.wav"]

    whole = files("out")
    os.truncate("out/night/a.wav", 1000)
    assert "not as a batch left it" in resume(code=1)["recordings"][-1]["error"]
    assert os.path.getsize("out/night/a.wav") == 1000
    assert redone(resume("--force")) == ["in/night/a.wav"] and files("out") == whole

    assert len(redone(resume("--attenuation-limit", 6))) == 5
    assert not set(files("out").values()) & set(whole.values())

    limited = files("out")
    other = wavenn("denoise", "in/night", "out", *MASK, "--resume", code=1)
    assert "for this recording" in other.stderr and files("out") == limited


def test_resuming_heeds_the_models_bytes_and_prints_all(wavenn, data, takes):
    shutil.copy(data("models/silero_vad.onnx"), "model.onnx")
    command = ["vad", "in", "-m", "model.onnx", "--segments-out", "cut", "--format", "csv"]
    first = wavenn(*command, "--max-speech", 1).stdout
    os.unlink("cut/day/a-0002.wav")
    again = wavenn(*command, "--max-speech", 1, "--resume")
    assert again.stdout == first and "4 of 5 recordings were done" in again.stderr
    shutil.copy(data("models/silero_vad_v5.onnx"), "model.onnx")
    assert "0 of 5" in wavenn(*command, "--max-speech", 1, "--resume").stderr
    rows = wavenn(*command, "--resume").stdout.splitlines()[1:]
    assert {row.split(",")[-1] for row in rows} == {f"cut/{name}" for name in files("cut")}
    assert "none is named" in wavenn(*command[:4], "--resume", code=2).stderr


@pytest.fixture
def midway(wavenn, takes):
    """Starts a batch, and gives it once the short recordings are done and a long one is begun."""
    soundfile.write("in/z.wav", np.random.default_rng(0).normal(0, 0.1, 48000 * 120), 48000)
    command = [wavenn.path, "denoise", "in", "out", *MASK, "-j", "2"]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        for _ in GOOD:
            assert "Wrote" in process.stdout.readline()
        while not list(Path("out", RECORDS).glob("*/draft/*/draft")):
            assert process.poll() is None
            time.sleep(0.001)
        yield process


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_leaves_whole_files_and_resumes(wavenn, midway, send, number):
    send(midway.pid, number)
    midway.communicate()
    assert midway.returncode == -number and sorted(files("out")) == GOOD
    drafts = list(Path("out", RECORDS).glob(".*"))
    assert bool(drafts) == (send == os.killpg and number == signal.SIGKILL)
    shutil.copy("in/a.wav", "in/z.wav")
    assert redone(wavenn.json("denoise", "in", "out", *MASK, "--resume")) == ["in/z.wav"]
    assert files("out")["z.wav"] == files("out")["a.wav"]
    assert not list(Path("out", RECORDS).glob(".*"))


def test_a_job_that_is_killed_fails_its_recording(midway):
    for job in Path(f"/proc/{midway.pid}/task/{midway.pid}/children").read_text().split():
        os.kill(int(job), signal.SIGKILL)
    assert "in/z.wav: its job ended with no result: Killed" in midway.communicate()[1]
    assert midway.returncode == 1 and sorted(files("out")) == GOOD


def test_a_terminal_shows_progress(wavenn, takes):
    ours, theirs = pty.openpty()
    command = [wavenn.path, "denoise", "in", "out", *MASK]
    subprocess.run(command, stderr=theirs, env={"TERM": "xterm"}, check=True)
    assert b"of 5 recordings done [#" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
