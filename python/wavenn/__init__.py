"""Takes ONNX and TensorFlow Lite models to VeriSilicon NPUs, proves them right and runs them.

Every call into the library releases the GIL. A fallback is reported as a `WavennWarning`.
"""

from ._board import BoardState, board_state, clear_halt
from ._native import WavennError, WavennWarning, provider_library
from ._session import InferenceSession, NodeArg
from ._streams import DenoiseStream, SpeechEvent, SpeechStream, VadStream
from ._toolchain import compile, qualify
from ._vision import Box, Class, Vision, VisionResult

__all__ = [
    "BoardState",
    "Box",
    "Class",
    "DenoiseStream",
    "InferenceSession",
    "NodeArg",
    "SpeechEvent",
    "SpeechStream",
    "VadStream",
    "Vision",
    "VisionResult",
    "WavennError",
    "WavennWarning",
    "board_state",
    "clear_halt",
    "compile",
    "provider_library",
    "qualify",
]
