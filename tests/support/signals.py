"""Starting `wavenn` in order to send it signals."""

import contextlib
import os
import signal
import subprocess

ENDING = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@contextlib.contextmanager
def started(*words, env=(), ignoring=(), **options):
    """In a process group of its own, and with no signal ignored just because the tests' is."""

    def prepare():
        for number in ENDING:
            signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)

    env = {**os.environ, **{name: str(value) for name, value in dict(env).items()}}
    words = list(map(str, words))
    with subprocess.Popen(
        words, env=env, preexec_fn=prepare, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def as_timeout_does(process, number):
    """To the program, and then to its whole group."""
    process.send_signal(number)
    os.killpg(process.pid, number)
