import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_after_a_kill_anywhere_no_effect_happens_twice_and_the_folder_is_the_returned_attempts(tmp_path):
    command = [sys.executable, Path(__file__).with_name("kills.py"), tmp_path, "50"]
    rounds = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]

    assert len(rounds) == 50
    assert sum(killed < 0 for _, (killed, _), *_ in rounds) >= 45
    for point, (_, resumed), effects, files, (output, stop_reason) in rounds:
        assert (resumed, output) == (0, "right"), point
        # A kill during a held call leaves it in doubt. That is no pass, so the folder is as it began.
        passed = stop_reason == "passed"
        assert files == ({"notes": "start right", "right": "right"} if passed else {"notes": "start"}), point
        assert effects in (["charge", "mail right"], ["charge"], ["mail right"], []), point
        assert stop_reason == "effect_failed" or (passed and "mail right" in effects), point
