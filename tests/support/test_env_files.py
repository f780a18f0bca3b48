import os
import re
import subprocess
import sys

import pytest

from reflexion_agent.support import env_files

TEXT = "GREETING=Grüße\r\n"


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.setenv("GREETING", "")  # So that it is removed afterwards.
    monkeypatch.delenv("GREETING")
    return tmp_path / ".env"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf_8_is_loaded(env_file, encoding):
    env_file.write_bytes(TEXT.encode(encoding))
    env_files.load_env()
    assert os.environ["GREETING"] == "Grüße"


@pytest.mark.parametrize("data", [TEXT.encode("utf-16"), TEXT.encode("cp1252"), "GREETING=Hi".encode("utf-16-le")])
def test_any_other_is_named_with_the_fix(env_file, data):
    env_file.write_bytes(data)
    with pytest.raises(ValueError, match=re.escape(f"{env_file} is not UTF-8 text. Save it as UTF-8.")):
        env_files.load_env()


@pytest.mark.parametrize("command", ["bench", "run"])
def test_a_command_stops_at_it(env_file, reflexion, command):
    env_file.write_bytes(TEXT.encode("utf-16"))
    status, _, error = reflexion(command, "writing", "--model", "openai/any")
    assert (status, f"{env_file} is not UTF-8" in error) == (2, True)


def test_the_libraries_that_load_it_can_still_be_imported(env_file):
    env_file.write_bytes(TEXT.encode("utf-16"))
    program = "import reflexion_agent, litellm"
    offline = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=offline, check=False)
    assert (ended.returncode, f"{env_file} is not UTF-8 text. Save it as UTF-8." in ended.stderr) == (0, True)


def test_its_settings_for_litellm_beat_the_packages_own(env_file):
    env_file.write_text("LITELLM_OFFLINE_MODE=false\n")
    program = "import os, reflexion_agent; print(os.environ['LITELLM_OFFLINE_MODE'])"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=variables) == "false\n"


@pytest.mark.parametrize("command", ["runs", "lessons"])
def test_a_command_that_calls_no_model_finds_the_store_that_it_names(env_file, reflexion, monkeypatch, command):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    del os.environ["REFLEXION_DATA_DIR"]
    env_file.write_text(f"REFLEXION_DATA_DIR={env_file.parent / 'kept'}\n")
    assert str(env_file.parent / "kept") in reflexion(command)[1]
