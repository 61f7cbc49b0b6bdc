"""Label files, as programs and spreadsheets save them."""

import numpy as np
import pytest

from vad.reference import SILERO, SPEECH, write

RECORDING = "audio/vad/testset-audio-21.flac"
PLAIN = "start_s\tend_s\tspeech\n0.0\t0.6\t0\n0.6\t1.75\t1\n1.75\t2.1\t0\n2.1\t2.8\t1\n"
SAME = {
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "commas": PLAIN.replace("\t", ","),
    "semicolons": PLAIN.replace("\t", ";").replace(".", ","),
    "title": "Labels of take 21\n\n" + PLAIN + "\t\t\n",
    "quoted": '"speech","end","start"\n"TRUE","1.75","0.6"\n"FALSE","2","1.8"\n"TRUE","2.8","2.1"',
    "margin": ",,\n,0.6 s,1.75 s\n,2.1 s,2.8 s\n",
    "bare": "0.6 1.75\n2.1 2.8\n",
    "clock": "0:00.6\t0:01.75\n0:02.1\t0:02.8\n",
    "milliseconds": "start_ms,duration_ms\n600,1150\n2100,700\n",
    "audacity": "0.600000\t1.750000\thello, there\n\\\t80.0\t4000.0\n2.100000\t2.800000\t\n",
    "units": "start,end\n(ms),(ms)\n600,1750\n2100,2800\n",
    "markdown": "| start | end |\n|---|---|\n| 0.6 | 1.75 |\n| 2.1 | 2.8 |\n",
    "foreign": "Anfang;Ende;Sprache\n0,6;1,75;1\n2,1;2,8;1\n",
    "commented": "# take 21\nstart end\n# first half\n0.6 1.75\n2.1 2.8\n",
    "rttm with a path": ";; a comment\n"
    "SPKR-INFO a/testset-audio-21.wav 1 <NA> <NA> <NA> unknown a <NA>\n"
    "SPEAKER a/testset-audio-21.wav 1 0.6 1.15 <NA> <NA> a <NA>\n"
    "SPEAKER a/testset-audio-21.wav 1 2.1 0.7 <NA> <NA> a <NA>\n"
    "SPEAKER testset-audio-21.2 1 0 0.5 <NA> <NA> a <NA>\n",
    "rttm": "SPEAKER other 1 0 3 <NA> <NA> a <NA> <NA>\n"
    "SPEAKER testset-audio-21 1 0.6 1.15 <NA> <NA> a <NA> <NA>\n"
    "SPEAKER testset-audio-21 1 2.1 0.7 <NA> <NA> b <NA> <NA>\n",
}


@pytest.fixture
def score(wavenn, data, tmp_path):
    def call(text, code=0):
        labels = tmp_path / "labels.txt"
        labels.write_bytes(text.encode())
        found = wavenn.json(
            "vad", data(RECORDING), "-m", data(SILERO), "--labels", labels, code=code
        )
        return found["error"]["message"] if code else (found["roc_auc"], found["f1"])

    return call


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_same_scores(score, form):
    assert score(SAME[form]) == score(PLAIN)


def test_the_labels_decide_the_scores(score):
    swapped = PLAIN.replace("\t0\n", "\tyes\n").replace("\t1\n", "\tno\n") + "2.8\t3.5\tyes\n"
    assert score(PLAIN)[0] > 0.8
    assert score(swapped)[0] == pytest.approx(1 - score(PLAIN)[0])


def test_what_cannot_be_scored_is_named(score):
    assert "line 2: 'soon' is not a time" in score("0\t1\n2\tsoon\n", code=1)
    assert "line 1: it runs from 2 s to 1 s" in score("2\t1\n", code=1)
    assert "line 7: '' is not a time" in score(PLAIN + "\n\t0.5\t1\n", code=1)
    assert "line 6: '#REF!' is not a time" in score(PLAIN + "#REF!\t3\t1\n", code=1)
    assert "line 6: its label is missing" in score(PLAIN + "3\t3.2\t\n", code=1)
    assert "has no labels" in score("only words\n", code=1)
    assert "check that the labels are in seconds" in score("600\t1750\n", code=1)


@pytest.mark.parametrize("header", ["start\tend\tspeech\n", ""])
@pytest.mark.parametrize("row", ["#REF!\t#REF!\t1", "O.6\tl.75\t1", "0.6x\t1.75x", "NA\tNA\tyes"])
def test_a_damaged_first_row_is_not_taken_for_a_title(score, header, row):
    message = score(f"{header}{row}\n2.1\t2.8\t1\n", code=1)
    assert f"line {2 if header else 1}: " in message and "is not a time" in message


@pytest.mark.parametrize(
    "line", ["SPEAKER testset-audio-21 1 2.1", "PEAKER x 1 2 1 <NA> <NA> a <NA>"]
)
def test_a_damaged_line_of_rttm_is_named(score, line):
    good = "SPEAKER testset-audio-21 1 0.6 1.15 <NA> <NA> a <NA> <NA>"
    assert "line 1: " in score(f"{line}\n{good}\n", code=1)
    assert "line 2: " in score(f"{good}\n{line}\n", code=1)


@pytest.mark.parametrize("text", ["", " \r\n", "SPEAKER other 1 0 3 <NA> <NA> a <NA> <NA>\n"])
def test_labels_that_say_nothing_of_a_recording_with_speech_are_refused(score, text):
    assert "has no labels for 'testset-audio-21'" in score(text, code=1)


def test_its_own_rttm_scores_a_silent_recording_too(wavenn, data, tmp_path):
    silent, labels = write(tmp_path / "silent.wav", np.zeros(16000)), tmp_path / "all.rttm"
    for batch in [silent], [data(RECORDING), silent], [data(RECORDING), data(SPEECH), silent]:
        command = ["vad", *batch, "-m", data(SILERO)]
        labels.write_text(wavenn(*command, "--format", "rttm").stdout)
        printed = wavenn(*command, "--labels", labels).stdout
        assert "ROC-AUC undefined" in printed and "nan" not in printed
    assert wavenn.json(*command, "--labels", labels)["f1"] > 0.99
