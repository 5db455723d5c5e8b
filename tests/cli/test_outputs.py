"""Outputs appear whole or not at all: failed writes, signals and the progress bar."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest

ENDLESS = (
    "train --synthetic noisy --rows 20000 --cols 20 --solver sgd --epochs 1e9 --early-stop 0 "
    "-o model.json"
)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "train data.csv -C 2",
        "predict data.csv -m model.json",
        "report data.csv -m model.json",
        "convert data.csv",
        "generate --kind noisy --rows 99 --cols 2",
    ],
)
def test_a_failed_write_leaves_the_earlier_file_whole(svm, write, trained, line):
    write("earlier", "out")
    before = folder()
    message = svm.error(
        f"{line} -o out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert "out: cannot write: File too large" in message
    assert folder() == before


def test_bad_input_leaves_the_earlier_predictions_whole(svm, write, trained):
    write("earlier", "out")
    write("1,2,3\n" * 300_000 + "1,x,3\n", "new.csv")
    before = folder()
    assert "line 300001" in svm.error("predict new.csv -m model.json -o out")
    assert folder() == before


@pytest.mark.parametrize(
    "line",
    [
        "train data.csv -o ./data.csv",
        "train data.csv -o link",
        "train data.csv --checkpoint data.csv",
        "train data.csv -o same --checkpoint same",
        "predict data.csv -m model.json -o model.json",
        "report data.csv -m model.json -o data.csv",
        "export -m model.json -o model.json",
        "convert link -o link",
        "generate --kind noisy --rows 9 --cols 2 -o X.npy --labels X.npy",
    ],
)
def test_no_output_replaces_an_input_or_another_output(svm, trained, line):
    Path("link").symlink_to("data.csv")
    before = folder()
    svm.error(line, status=2)
    assert folder() == before


def test_an_unwritable_output_is_refused_before_the_work(svm):
    assert "absent/model.json: cannot write" in svm.error(ENDLESS, "-o", "absent/model.json")


def test_a_replaced_file_keeps_its_mode_and_its_links(svm, trained):
    Path("model.json").chmod(0o600)
    Path("link").symlink_to("model.json")
    svm.run("train data.csv -C 7 -o link")
    assert Path("link").is_symlink() and '"C":7' in Path("model.json").read_text()
    assert Path("model.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_write_leaves_the_earlier_file_whole(svm, write, trained, sent):
    write("earlier", "out")
    before = folder()
    command = [svm.path, "predict", "-", "-m", "model.json", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # Far more than a pipe holds, so predictions have been written once this returns.
        process.stdin.write(b"1,2,3\n" * 2_000_000)
        process.stdin.flush()
        process.send_signal(sent)
        assert process.wait(60) == (-sent if sent == signal.SIGKILL else 128 + sent)
    assert folder() == before


def test_a_terminal_shows_progress_and_ctrl_c_stops_the_fit(svm, trained):
    before = folder()
    ours, theirs = pty.openpty()
    with subprocess.Popen([svm.path, *ENDLESS.split()], stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    assert b"[" in shown and b"%" in shown
    assert folder() == before
