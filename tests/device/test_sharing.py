"""Several sessions on one board. The programs are in scenes.py."""

import numpy as np
import onnx
import pytest

from denoise.release import RELEASED
from device.board import write_detector


@pytest.fixture(scope="module", params=["unknown", "wave"])
def board(request, stock_board):
    board = stock_board(request.param)
    if request.param == "wave":
        board("phase", "start", "--reason", "new")
    return board


@pytest.fixture(scope="module")
def speech_board(board):
    board("compile", write_detector(board.folder / "vad.onnx"), "-o", "vad", "--task", "vad")
    board("compile", RELEASED / "0.1.0/mask/affine-model.onnx", "-o", "mask")
    board("qualify", "vad"), board("qualify", "mask")
    return board


def test_two_tasks_at_once_and_one_is_killed(speech_board):
    speech_board.play("two_tasks", speech_board.image.profile)


def test_a_fault_stops_them_all_until_it_is_cleared(speech_board):
    speech_board.play("a_fault")


def test_the_provider_with_two_subgraphs(board):
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
        split (float[1,4,24] x) => (float[1,4,24] y) {
            a = Conv<pads=[1,1]>(x, w)
            b = com.microsoft.Trilu(a)
            y = Conv<pads=[2,0]>(b, w)
        }"""
    )
    weights = np.random.default_rng(1).normal(0, 0.3, (4, 4, 3)).astype("f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, board.folder / "split.onnx")
    board.play("two_subgraphs", "split.onnx")
