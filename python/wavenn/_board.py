"""The guard of a board: whether its NPU may be used, and going on after a fault."""

import ctypes as c
from dataclasses import dataclass

from ._native import Caller, Options, encoded


class CBoardState(Options):
    _fields_ = [
        ("is_halted", c.c_bool),
        ("phase", c.c_int),
        ("sessions", c.c_int),
        ("profile", c.c_char * 64),
        ("reason", c.c_char * 512),
    ]


@dataclass(frozen=True)
class BoardState:
    """`phase` counts from 1, and `sessions` are those that use the NPU now, in any process."""

    halted: bool
    reason: str
    phase: int
    sessions: int
    profile: str


def board_state(device: str = "local") -> BoardState:
    """Looks at the board as opening a session would: a fault halts it, and a reboot clears it."""
    state = CBoardState()
    Caller()("board_read", encoded(device), c.byref(state))
    reason, profile = (text.decode(errors="replace") for text in (state.reason, state.profile))
    return BoardState(state.is_halted, reason, state.phase, state.sessions, profile)


def clear_halt(reason: str, device: str = "local") -> None:
    """Starts a new phase if the board is halted. Open the sessions that it stopped again."""
    Caller()("board_clear", encoded(device), encoded(reason))
