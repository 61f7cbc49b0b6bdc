"""`wavenn denoise` and `wavenn mask evaluate`."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from pystoi import stoi

from denoise import reference
from denoise.reference import decibels, si_sdr

BUILT_IN = Path(__file__).parents[2] / "src/tasks/denoise/built_in.afc1"
MASK = ["--engine", "mask"]


def test_the_stream_equals_the_makers_graphs_on_the_whole_file(denoise, archive, noisy):
    output, result = denoise(noisy, "--model", archive, "--no-level-control")
    np.testing.assert_allclose(output, reference.DeepFilterNet(archive)(noisy), atol=2e-5)
    assert (result["engine"], result["evidence"]["provider"]) == ("dfn", "cpu")


@pytest.mark.parametrize("engine", ["dfn", "selector"])
@pytest.mark.parametrize("change", [-30, -50, -70, 90])
def test_speech_survives_at_any_level(denoise, data, archive, noisy, engine, change):
    clean = soundfile.read(data("audio/pairs/clean/p232_001.flac"))[0]
    flags = ["--model", archive, "--engine", engine]
    usual, gain = denoise(noisy, *flags)[0], 10 ** (change / 20)
    output = denoise(gain * noisy, *flags)[0] / gain
    assert abs(decibels(output, usual)) < 1
    assert si_sdr(clean, output) > si_sdr(clean, usual) - 2


def test_a_faint_talker_survives_after_a_loud_one_and_digital_silence(denoise, archive, noisy):
    faint = noisy / 100
    output, _ = denoise(np.r_[noisy, faint, np.zeros(48000), faint], "--model", archive)
    for part in output[len(noisy) :][: len(noisy)], output[-len(noisy) :]:
        assert decibels(part, faint) > -3


def test_the_mask_equals_its_definition(denoise, noisy):
    output, result = denoise(noisy, *MASK)
    expected = reference.mask(BUILT_IN.read_bytes(), noisy)
    assert decibels(expected, output - expected) > 70
    assert result["evidence"]["provider"] == "cpu"


def test_the_selector_follows_its_rule(denoise, archive, noisy):
    noisy = noisy[: len(noisy) // 480 * 480]
    dfn = denoise(noisy, "--model", archive)[0].reshape(-1, 480)
    mask = denoise(noisy, *MASK)[0].reshape(-1, 480)
    output, result = denoise(noisy, "--engine", "selector", "--model", archive)
    kept = (dfn**2).sum(axis=1) >= 0.7943282347 * (noisy.reshape(-1, 480) ** 2).sum(axis=1)
    assert result["chosen"] == {"dfn": kept.sum(), "mask": (~kept).sum()}
    assert 0 < kept.mean() < 1
    output = output.reshape(-1, 480)
    np.testing.assert_array_equal(output[:, 96:], np.where(kept[:, None], dfn, mask)[:, 96:])
    faded_from = np.where(kept[:-1], dfn[1:, 0], mask[1:, 0])
    np.testing.assert_allclose(output[1:, 0], faded_from, atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000, 192000])
def test_rate_channels_length_and_alignment_are_kept(denoise, rate):
    seconds = np.arange(rate // 2 + 3) / rate
    left = 0.3 * np.sin(2 * np.pi * (200 + 2500 * seconds) * seconds) * np.hanning(len(seconds))
    stereo = np.stack([left, 0 * left], axis=1)
    output, _ = denoise(stereo, *MASK, "--attenuation-limit", 0.001, rate=rate)
    np.testing.assert_allclose(output, stereo, atol=1e-3)
    assert not output[:, 1].any()
    for length in (0, 1, 2, 7):
        assert len(denoise(left[:length], *MASK, rate=rate)[0]) == length


def test_channels_do_not_hear_each_other(denoise, archive, noisy):
    both, _ = denoise(np.stack([noisy[::-1], noisy], axis=1), "--model", archive)
    np.testing.assert_array_equal(both[:, 1], denoise(noisy, "--model", archive)[0])


def test_files_as_people_save_them(wavenn, data, tmp_path):
    for path in sorted(data("audio/odd").iterdir()):
        wavenn("denoise", path, tmp_path / "out.wav", *MASK, "--force")
        (before, rate), (after, new_rate) = (
            soundfile.read(path),
            soundfile.read(tmp_path / "out.wav"),
        )
        assert (after.shape, new_rate) == (before.shape, rate), path.name


def test_the_attenuation_limit_holds(denoise, archive):
    noise = np.random.default_rng(0).normal(0, 0.03, 48000)
    assert decibels(noise, denoise(noise, "--model", archive)[0]) > 25
    limited, _ = denoise(noise, "--model", archive, "--attenuation-limit", 12)
    assert 11 < decibels(noise, limited) < 12.05


def test_a_pipe_answers_before_it_ends_and_equals_the_file(wavenn, denoise, archive, noisy):
    command = [wavenn.path, "denoise", "-", "-", "--encoding", "f32le", "--model", archive]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as live:
        live.stdin.write(noisy[: 4 * 480].tobytes())
        first = live.stdout.read(4)
        rest, _ = live.communicate(noisy[4 * 480 :].tobytes())
    assert live.returncode == 0
    assert first + rest == denoise(noisy, "--model", archive)[0].tobytes()


def test_a_stalled_step_counts_as_a_missed_deadline(wavenn, archive, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.random.default_rng(0).normal(0, 0.03, 480000), 48000)
    command = [wavenn.path, "denoise", tmp_path / "in.wav", "-", "--model", archive]
    command += ["--evidence", tmp_path / "evidence.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.stdout.read(48000):
            time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.02)
            process.send_signal(signal.SIGCONT)
    evidence = json.loads((tmp_path / "evidence.json").read_text())
    assert (
        evidence["audio_sha256"] == hashlib.sha256((tmp_path / "in.wav").read_bytes()).hexdigest()
    )
    counts = evidence["denoise"]
    assert counts["missed_deadlines"] > 0
    assert "deadline" in counts["audio_classes"]


def test_a_bad_pair_does_not_stop_the_others(wavenn, data, tmp_path):
    for kind in ("noisy", "clean"):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "a.flac").write_text("no recording")
        (tmp_path / kind / "b.flac").symlink_to(data(f"audio/pairs/{kind}/p232_001.flac"))
    folders = ["--noisy", tmp_path / "noisy", "--clean", tmp_path / "clean"]
    result = wavenn.json("mask", "evaluate", *folders, *MASK, code=1)
    bad, good = result["pairs"]
    assert "a.flac" in bad["error"] and good["stoi"] > 0.5
    assert result["error"]["message"] == "1 of 2 pairs failed" and not result["passed"]


def peak_memory(wavenn, seconds, *flags):
    """In KiB, once a tenth of the audio has come out of a live pipe, and once all of it has."""
    noise = np.random.default_rng(0).normal(0, 1000, 4410).astype("<i2").tobytes()
    command = [wavenn.path, "denoise", "-", "-", "--rate", "44100", *flags]
    peaks = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as live:
        for sound, tenths in [(noise, 1), (noise, 7), (bytes(len(noise)), 2)]:
            live.stdin.write(sound * seconds * tenths)
            status = Path(f"/proc/{live.pid}/status").read_text()
            peaks.append(int(status.split("VmHWM:")[1].split()[0]))
    assert live.returncode == 0
    return peaks[0], peaks[-1]


@pytest.mark.parametrize("seconds", [30, pytest.param(3600, marks=pytest.mark.slow)])
def test_memory_does_not_grow(wavenn, archive, seconds):
    early, late = peak_memory(wavenn, seconds, "--engine", "selector", "--model", archive)
    assert late <= early + 64


def test_silence_after_loud_sound_is_silence(denoise, archive):
    burst = np.concatenate([np.random.default_rng(0).uniform(-1, 1, 24000), np.zeros(72000)])
    output, _ = denoise(burst, "--engine", "selector", "--model", archive)
    assert not output[-48000:].any()


def test_a_folder_serves_as_the_model_and_other_variants_do_not(wavenn, denoise, archive, tmp_path):
    with tarfile.open(archive) as tar:
        for member in tar:
            (tmp_path / Path(member.name).name).write_bytes(tar.extractfile(member).read())
    noise = np.random.default_rng(0).normal(0, 0.03, 4800)
    from_folder, _ = denoise(noise, "--model", tmp_path)
    np.testing.assert_array_equal(from_folder, denoise(noise, "--model", archive)[0])
    command = ["denoise", tmp_path / "in.wav", tmp_path / "new.wav", "--model", tmp_path]
    (tmp_path / "df_dec.onnx").unlink()
    assert "no df_dec.onnx" in wavenn(*command, code=1).stderr
    (tmp_path / "config.ini").write_text("[df]\ndf_lookahead = 0\n")
    assert "df_lookahead = 2" in wavenn(*command, code=1).stderr


@pytest.fixture
def configured(archive, tmp_path):
    def unpack(config):
        (tmp_path / "model").mkdir(exist_ok=True)
        with tarfile.open(archive) as tar:
            for member in tar:
                content = tar.extractfile(member).read()
                (tmp_path / "model" / Path(member.name).name).write_bytes(content)
        (tmp_path / "model/config.ini").write_bytes(config.encode())
        return tmp_path / "model"

    return unpack


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ("[df]\nnorm_tau = 0.2\n[other]\nsr = 1\n", {"keep": 0.951}),
        ("\ufeff[DF]\r\nNorm_Alpha:0.9 ; why\r\nnorm_tau=3\r\n#sr = 1", {"keep": 0.9}),
        (
            "[df]\nmin_nb_erb_freqs = 4\n",
            {"bands": np.array([4] * 20 + [13, 15, 18, 20, 24, 28, 31, 37, 42, 50, 56, 67])},
        ),
    ],
)
def test_the_configuration_is_heeded(wavenn, denoise, configured, archive, noisy, config, settings):
    noisy, model = noisy[24000:48000], configured(config)
    expected = reference.DeepFilterNet(archive)(noisy, **settings)
    packed = shutil.make_archive(model.parent / "model", "gztar", model)
    wavenn("import", packed, "-o", model.parent / "package", "--task", "denoise")
    for source in model, model.parent / "package":
        output, _ = denoise(noisy, "--model", source, "--mode", "cpu", "--no-level-control")
        np.testing.assert_allclose(output, expected, atol=2e-5)


@pytest.mark.parametrize(
    "line",
    ["sr=16000", "nb_erb = 24", "df_order: 3", "mask_pf = True", "model = other", "norm_tau = 0"],
)
def test_a_setting_that_cannot_be_heeded_is_refused(wavenn, configured, data, tmp_path, line):
    source, model = data("audio/pairs/noisy/p232_001.flac"), configured(f"[df]\n{line}\n")
    done = wavenn("denoise", source, tmp_path / "out.wav", "--model", model, code=1)
    assert "config.ini" in done.stderr and line[:2] in done.stderr.split("config.ini")[1]


def test_the_convolutions_run_on_the_wave(wavenn, denoise, archive, noisy, sdk, tmp_path):
    speech, package = noisy[40000:42400], tmp_path / "package"
    on_cpu, _ = denoise(speech, "--model", archive)
    wavenn("compile", archive, "-o", package, "--task", "denoise", "--qualify", tmp_path / "in.wav")
    hybrid, result = denoise(speech, "--model", package)
    assert result["evidence"]["provider"] == "npu+cpu"
    assert decibels(on_cpu, hybrid - on_cpu) > 40
    np.testing.assert_allclose(
        denoise(speech, "--model", package, "--mode", "cpu")[0], on_cpu, atol=1e-5
    )


def test_refusals_name_their_cause_and_leave_nothing(wavenn, archive, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.r_[np.zeros(48000), np.nan], 48000, "FLOAT")
    command = ["denoise", tmp_path / "in.wav", tmp_path / "out.wav"]
    assert wavenn.json(*command, *MASK, code=1)["error"]["audio_class"] == "numeric"
    no_models = {"WAVENN_HOME": tmp_path, "WAVENN_MODELS": tmp_path}
    assert "wavenn fetch dfn3" in wavenn(*command, env=no_models, code=1).stderr
    assert "strict" in wavenn(*command, *MASK, "--mode", "strict", code=1).stderr
    assert "strict" in wavenn(*command, "--model", archive, "--mode", "strict", code=1).stderr
    assert "AFC1" in wavenn(*command, *MASK, "--model", tmp_path / "in.wav", code=1).stderr
    assert "selector" in wavenn(*command, "--engine", "best", code=2).stderr
    assert "--force" in wavenn("denoise", *[tmp_path / "in.wav"] * 2, *MASK, code=1).stderr
    assert os.listdir(tmp_path) == ["in.wav"]


def test_scores_agree_with_pystoi_and_numpy(wavenn, denoise, data, archive, tmp_path):
    for kind in ("noisy", "clean"):
        (tmp_path / kind).mkdir()
        for name in ("p232_001.flac", "p257_054.flac", "p257_403.flac"):
            shutil.copy(data(f"audio/pairs/{kind}/{name}"), tmp_path / kind)
    flags = ["--noisy", tmp_path / "noisy", "--clean", tmp_path / "clean", "--model", archive]
    pairs = wavenn.json("mask", "evaluate", "--engine", "dfn", *flags)["pairs"]
    assert len(pairs) == 3
    for pair in pairs:
        clean, rate = soundfile.read(tmp_path / "clean" / pair["file"])
        noisy, _ = soundfile.read(tmp_path / "noisy" / pair["file"])
        output, _ = denoise(noisy, "--model", archive, rate=rate)
        assert pair["noisy_stoi"] == pytest.approx(stoi(clean, noisy, rate), abs=2e-4)
        assert pair["stoi"] == pytest.approx(stoi(clean, output, rate), abs=2e-4)
        assert pair["si_sdr_db"] == pytest.approx(si_sdr(clean, output), abs=1e-3)


def test_dfn_gains_13_db_on_the_pairs(wavenn, data, archive):
    flags = ["--noisy", data("audio/pairs/noisy"), "--clean", data("audio/pairs/clean")]
    result = wavenn.json("mask", "evaluate", "--engine", "dfn", "--model", archive, *flags)
    gain = result["engines"]["dfn"]["natural_si_sdr_gain_db"]
    assert gain["items"] == 30
    assert gain["median"] >= 13.0


@pytest.fixture
def splits(data):
    return ["--speech", data("audio/speech/test"), "--noise", data("audio/noise/test")]


def test_the_mask_alone_removes_noise_and_fails_the_gate_on_clean_speech(wavenn, splits):
    result = wavenn.json("mask", "evaluate", *MASK, *splits, "--items", 100, code=1)
    assert result["engines"]["mask"]["noise_attenuation_db"]["median"] >= 6
    assert not result["engines"]["mask"]["clean_level_change_db"]["passed"]
    assert result["error"]["audio_class"] == "quality"


def test_the_mask_keeps_the_top_band_of_clean_speech(denoise, data):
    speech, _ = soundfile.read(data("audio/speech/test/ptdb_f1.flac"))
    before, after = (
        np.abs(np.fft.rfft(x))[len(x) // 6 :] for x in (speech, denoise(speech, *MASK)[0])
    )
    assert decibels(before, after) < 6


@pytest.mark.slow
def test_the_selector_passes_every_gate_and_dfn_measures_best(wavenn, splits, archive):
    engines = wavenn.json("mask", "evaluate", *splits, "--model", archive)["engines"]
    assert [gate["passed"] for gate in engines["selector"].values()] == [True] * 5
    assert sum(gate["items"] for key, gate in engines["selector"].items() if "db" in key) == 1000
    assert engines["mask"]["noise_attenuation_db"]["median"] >= 6
    assert max(engines, key=lambda e: engines[e]["natural_si_sdr_gain_db"]["median"]) == "dfn"
