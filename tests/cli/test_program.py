"""The program's own standard output, signals and options."""

import subprocess
import sys
from pathlib import Path

import pytest


def run_after(code, *arguments, **options):
    """Run the program, with `code` as an audit hook that sees `event` and `details`."""
    script = (
        "import os, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"sys.addaudithook(lambda event, details: {code})\n"
        "from earwitness.cli.main import main\n"
        "main()"
    )
    words = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(words, text=True, stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize("module", ["typer", "logging", "numpy", "numpy.exceptions"])
def test_ctrl_c_during_an_import_is_quiet(module):
    code = f"event == 'import' and details[0] == {module!r} and signal.raise_signal(2)"
    done = run_after(code, "predict", "absent.safetensors", ".")
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_compiled_code_cannot_write_among_the_results():
    code = "event == 'import' and details[0] == 'typer' and os.write(1, b'native')"
    done = run_after(code, "--version", stdout=subprocess.PIPE)
    assert (done.stdout.split()[0], done.stderr) == ("earwitness", "native")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [["--help"], ["--json"], []])
def test_standard_output_on_a_full_disk_gets_a_message(music, options):
    with Path("/dev/full").open("w") as full:
        song = next(music.glob("*/*"))
        done = run_after("None", "predict", "cmd:echo", song, *options, stdout=full)
    assert done.returncode == 1
    assert done.stderr.endswith("No space left on device.\nSend it to another place.\n")


@pytest.mark.parametrize("option", ["--trained-on", "--classifier", "--split", "--seed"])
def test_a_second_value_never_replaces_the_first(cli, music, option):
    done = cli("evaluate", music, option, "1", f"{option}=2")
    assert done.returncode == 2
    assert f"{option} is given 2 times" in done.stderr
