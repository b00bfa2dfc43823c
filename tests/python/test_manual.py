import os
import re
import subprocess
import sys

import pytest
from manual import run_block, saved, shown_after


@pytest.mark.parametrize(
    ("block", "device"),
    [
        ("blocks/python-tutorial/first.python", "cpu"),
        ("blocks/python-tutorial/power.python", "cpu"),
        ("blocks/python-tutorial/race.python", "check"),
        ("blocks/python-tutorial/tuned.python", "cpu"),
        ("blocks/python/structs.python", "cpu"),
        ("blocks/python/library.python", "cpu"),
        ("blocks/python/graph.python", "cpu"),
    ],
)
def test_a_program_prints_what_its_page_shows(block, device):
    environment = os.environ | {"CUBIST_DEVICE": device}
    command = [sys.executable, saved(block)]
    printed = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    pattern = ".*".join(map(re.escape, shown_after(block).split("...")))
    assert re.fullmatch(pattern, printed.stdout), printed.stdout


def test_the_readme(capfd):
    run_block("blocks/readme/gelu.python")
    assert capfd.readouterr().out == "1.400\n"
