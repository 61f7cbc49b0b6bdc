"""What docs/shipping.md says that a service needs, on a board whose root is read-only."""

import numpy as np


def test_only_its_home_and_tmpdir_are_written(stock_board, model):
    board = stock_board("unknown")
    board("compile", model[0], "-o", "whole", "--mode", "strict", "--qualify", model[1])
    board("strip", "whole", "-o", "shipped")
    state = board.folder / "run"
    state.mkdir()
    mounts = "--remount-ro", "/", "--remount-ro", board.folder.parent, "--bind", state, state
    words = *mounts, board.program, "run", "shipped", "--inputs", model[1], "--force"

    def run(mode, code=0, **env):
        return board.run(
            *words, "--outputs", state / f"{mode}.npz", "--mode", mode, code=code, env=env
        )

    run("cpu")
    run("strict", WAVENN_HOME=state / "wavenn", TMPDIR=state)
    cpu, npu = (np.load(state / f"{mode}.npz")["y"] for mode in ("cpu", "strict"))
    np.testing.assert_allclose(npu, cpu, rtol=0.01)
    assert "Read-only" in run("strict", code=1, TMPDIR=state).stderr
    assert "Read-only" in run("strict", code=1, WAVENN_HOME=state / "wavenn").stderr
