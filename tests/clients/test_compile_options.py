"""wavenn_compile, and so Python's compile, has the options of the command."""

import ctypes
import json
import re
import signal

import numpy as np
import pytest
from PIL import Image

import wavenn as module
from operators import detectors
from wavenn import _native, _toolchain

pytestmark = pytest.mark.usefixtures("sdk")


@pytest.fixture
def model(tmp_path):
    return detectors.detector(tmp_path / "model.onnx", detectors.plain)


def test_every_flag_in_the_commands_help_is_known(wavenn, tmp_path):
    """Each is given in the wrong form, which only a known one is refused for."""
    listed = re.findall(r"^ +(?:-\w, )?--([\w-]+)( \S)?", wavenn("compile", "--help").stdout, re.M)
    assert len(listed) > 30
    for name, takes_value in listed:
        words = "needs a value" if takes_value else "takes no value"
        words = "has no option" if name in ("output", "json", "help") else words
        flags = _toolchain.as_flags({name: True if takes_value else "1"})
        options = _toolchain.CompileOptions(flags=(_toolchain.Flag * 1)(*flags), flag_count=1)
        with pytest.raises(module.WavennError, match=words):
            _native.Caller()("compile", b"model", bytes(tmp_path / "p"), ctypes.byref(options))


@pytest.mark.filterwarnings("ignore::wavenn.WavennWarning")
def test_keywords_make_the_package_that_the_command_does(wavenn, model, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for seed in range(3):
        pixels = np.random.default_rng(seed).integers(0, 256, (24, 30, 3), np.uint8)
        Image.fromarray(pixels).save(photos / f"{seed}.png")
    words = "--target imx8mp --task image --letterbox --mean 1,2.5,3 --scale 0.00390625"
    words += " --cut logits --cut places --precision u8 --ranges minmax --min-task-snr 10"
    wavenn("compile", model, "-o", tmp_path / "theirs", *words.split(), "--calibrate", photos)
    stages = []
    module.compile(
        model,
        tmp_path / "ours",
        target="imx8mp",
        task="image",
        letterbox=True,
        bgr=False,
        mean=np.float32([1, 2.5, 3]),
        scale=1 / 256,
        cut=["logits", "places"],
        precision="u8",
        ranges="minmax",
        min_task_snr=10,
        calibrate=photos,
        progress=lambda stage, done: stages.append(stage),
    )
    ours, theirs = ((tmp_path / name / "manifest.json").read_text() for name in ("ours", "theirs"))
    assert ours == theirs and '"letterbox"' in ours
    assert {"importing", "calibrating", "compiling"} <= set(stages)


def test_it_qualifies_and_leaves_evidence(model, tmp_path):
    record = tmp_path / "evidence.json"
    options = {"mode": "strict", "evidence": record, "run_id": "mine"}
    module.compile(model, tmp_path / "p", qualify=[detectors.photo(1)], **options)
    module.InferenceSession(tmp_path / "p", mode="strict").close()
    evidence = json.loads(record.read_text())
    assert (evidence["run_id"], evidence["exit_code"], evidence["provider"]) == ("mine", 0, "npu")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"leterbox": True}, "has no option 'leterbox'"),
        ({"letterbox": True}, "--letterbox needs --task"),
        ({"budget": "much"}, "--budget takes a number"),
        ({"ranges": ["mse", "minmax"]}, "--ranges is given twice"),
        ({"min_snr": 30}, "go with --qualify"),
    ],
)
def test_a_wrong_option_is_refused_as_by_the_command(model, tmp_path, options, words):
    with pytest.raises(module.WavennError, match=words):
        module.compile(model, tmp_path / "p", **options)
    assert not (tmp_path / "p").exists()


@pytest.mark.parametrize(
    ("progress", "kind"),
    [
        (lambda *_: 1 / 0, ZeroDivisionError),
        (lambda *_: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_what_interrupts_progress_is_not_lost(model, tmp_path, progress, kind):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(kind):
            module.compile(model, tmp_path / "p", progress=progress)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_no_option_destroys_an_input(model, tmp_path):
    before = model.read_bytes()
    with pytest.raises(module.WavennError, match="model.onnx"):
        module.compile(model, tmp_path / "p", evidence=model, force=True)
    assert model.read_bytes() == before


def test_a_program_built_before_there_were_flags_still_compiles(model, tmp_path):
    """What lies past its struct is not read."""
    options = _toolchain.CompileOptions(flag_count=1, min_agreement=0.9, min_task_snr_db=10)
    options.size = _toolchain.CompileOptions.flags.offset
    _native.Caller()("compile", bytes(model), bytes(tmp_path / "p"), ctypes.byref(options))
    with pytest.raises(module.WavennError, match="with the options of its import"):
        module.compile(None, tmp_path / "p", cut="logits")
