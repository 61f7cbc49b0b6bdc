"""The bash completion learns all that it offers from the program's help."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = (
    'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _wavenn "$1"; echo ${COMPREPLY[*]}'
)


def offers(wavenn, line):
    command = ["bash", "-c", SCRIPT, ROOT / "packaging/completion.bash", wavenn.path]
    done = subprocess.run([*command, *line.split(" ")], capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("phase ", "show start"),
        ("mask evaluate --engine ", "selector dfn mask"),
        ("fetch s", "sdk sdk-6.42.0 silero squeezenet"),
        ("run x --mode ", "strict hybrid cpu oracle"),
        ("run x --device ", "sim local adb ssh"),
        ("compile x --precision ", "fp16 u8 i8 i16 mixed"),
        ("vad --encoding s", "s16le s24le s32le"),
        ("compile x --class-names ", ""),
        ("compile ", ""),
        ("nonsense ", ""),
    ],
)
def test_values_are_offered_where_the_help_lists_them(wavenn, line, expected):
    assert offers(wavenn, line) == expected.split()


def test_every_command_is_offered(wavenn):
    files = (ROOT / "cli/commands").glob("*.c")
    assert set(offers(wavenn, "")) == {file.stem.split("_")[0] for file in files}


def test_every_task_and_target_is_offered_and_named_in_errors(wavenn, tmp_path):
    tasks = sorted(file.parent.name for file in ROOT.glob("src/tasks/*/task.c"))
    targets = re.findall(r'\.name = "(\w+)"', (ROOT / "src/device/target.c").read_text())
    for flag, names in [("--task", tasks), ("--target", targets)]:
        assert offers(wavenn, f"import x {flag} ") == names
        refusal = wavenn("import", __file__, "-o", tmp_path / "package", flag, "other", code=2)
        assert f"{', '.join(names[:-1])} or {names[-1]}" in refusal.stderr
