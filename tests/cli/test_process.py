"""The command as a process: signals, terminals and streams."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals, terminals and devices")
COMMAND = [sys.executable, "-m", "exactbayes", "solve"]


@pytest.fixture
def stalled(tmp_path):
    """Start a problem whose second line waits for ever on a pipe, and return when the first is answered."""
    os.mkfifo(tmp_path / "never.csv")
    (tmp_path / "p.bayes").write_text('find 1/2\nt = column("never.csv", "t")\n')
    started = []

    def start(*options, stderr=subprocess.PIPE):
        process = subprocess.Popen(
            [*COMMAND, "p.bayes", *options],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=stderr,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        assert b"0.5" in process.stdout.readline()
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_ctrl_c_ends_it_quietly(stalled):
    process = stalled()
    process.send_signal(signal.SIGINT)
    assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", 130)


def test_the_worker_does_not_outlive_a_killed_command(stalled):
    process = stalled()
    process.kill()
    assert process.communicate(timeout=60) == (b"", b"")  # the worker holds these pipes open while it lives


def test_a_terminal_shows_progress_and_then_rubs_it_out(stalled):
    ours, theirs = os.openpty()
    process = stalled(stderr=theirs)
    os.close(theirs)  # so that a read fails, rather than waits, once the command has gone
    shown = b""
    while b"p.bayes:2: working" not in shown:
        shown += os.read(ours, 10_000)
    process.send_signal(signal.SIGINT)
    process.wait(60)
    assert os.read(ours, 10_000).endswith(b" \r")
    os.close(ours)


def test_a_full_disk_is_named():
    with open("/dev/full", "wb") as full:
        run = subprocess.run([*COMMAND, "-"], input=b"find 1", stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr) == (2, b"data: cannot write the answers: No space left on device\n")


def test_endless_input_is_refused():
    with open("/dev/zero", "rb") as endless:
        run = subprocess.run([*COMMAND, "-"], stdin=endless, capture_output=True)
    assert run.returncode == 2
    assert b"--limit characters=" in run.stderr
