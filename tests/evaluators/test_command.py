import json
import shutil
import sys
from dataclasses import replace

import psutil
import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import Command
from reflexion_agent.evaluators.command import MAX_OUTPUT_CHARS


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def context(tmp_path):
    write(tmp_path, {"tests/test_a.py": "assert 1", "tests/data/b": "b", "a.py": ""})
    return Context(workspace=tmp_path)


def shell(script, **options):
    return Command(["sh", "-c", script], **options)


def test_status_0_passes_and_the_end_of_the_output_is_the_finding(context):
    assert Command("test -f 'a.py'").evaluate("", context).passed is True
    verdict = shell(r"seq 20000; printf '1%%\r99%%\r\n\033[31mboom \377\033[0m\n' >&2; exit 3").evaluate("", context)
    (finding,) = verdict.findings
    assert verdict.passed is False
    assert finding.found.startswith("status 3,")
    assert "20000\n99%\nboom \ufffd\n" in finding.found
    assert len(finding.found) < MAX_OUTPUT_CHARS + 100


def test_it_runs_in_cwd_else_the_workspace_else_the_current_folder(context, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path / "tests")
    assert Command("test -f b", cwd="data").evaluate("", context).passed
    assert Command("test -f a.py").evaluate("", context).passed
    assert Command("test -f test_a.py").evaluate("", Context()).passed


def test_it_has_the_users_environment_but_not_the_answer(context, monkeypatch):
    harmless = {"SHOP": "open", "TOKENIZERS_PARALLELISM": "false", "GIT_AUTHOR_NAME": "Ann", "API": "http://a/b@c"}
    for name, value in harmless.items():
        monkeypatch.setenv(name, value)
    script = 'echo "$SHOP $TOKENIZERS_PARALLELISM $GIT_AUTHOR_NAME $API $#"; cat; env | grep MARKE[R]'
    verdict = shell(script).evaluate("$(echo MARKER)", context)
    assert verdict.reason == "status 1, after this output:\nopen false Ann http://a/b@c 0\n(end of output)"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "k3y-0f-th3-sh0p-0001"),
        ("AWS_ACCESS_KEY_ID", "k3y-0f-th3-sh0p-0002"),
        ("PGPASSWORD", "k3y-0f-th3-sh0p-0003"),
        ("stripe_secret_live", "k3y-0f-th3-sh0p-0004"),
        ("DATABASE_URL", "postgres://ann:k3y-0f-th3-sh0p-0005@db/shop"),
        ("SHOP_DB", "Server=db;Password=k3y-0f-th3-sh0p-0006"),
    ],
)
def test_it_gets_a_credential_only_if_that_is_passed_and_never_shows_it(context, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Command(["printenv", name]).evaluate("", context).reason == "status 1 and no output"
    monkeypatch.delenv(name)
    command = shell(f"printenv {name} && false", env={name: value})
    assert "\n[redacted]\n" in command.evaluate("", context).reason
    assert "k3y" not in repr(command)


@pytest.mark.parametrize("writer", ["while :; do echo y; done", "yes"])
def test_a_child_that_pipes_into_head_ends_quietly(context, writer):
    verdict = shell(f"{writer} | head -1; false").evaluate("", context)
    assert verdict.reason == "status 1, after this output:\ny\n(end of output)"


def test_a_command_that_hangs_fails(context):
    verdict = Command("sleep 600", timeout=0.1).evaluate("", context)
    assert (verdict.passed, verdict.reason) == (False, "no result within 0.1 s and no output")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans over")
@pytest.mark.parametrize(("then", "passed"), [("touch stop; wait", None), ("true", True)])
def test_no_child_outlives_it(context, tmp_path, then, passed):
    command = shell(f"setsid sleep 600 & echo $! > pid; {then}")
    assert command.evaluate("", replace(context, stopped=(tmp_path / "stop").exists)).passed is passed
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_missing_program_is_not_the_answers_fault(context, tmp_path):
    for command in (Command("no-such-program"), Command("./a.py"), Command("true", cwd=tmp_path / "nowhere")):
        with pytest.raises(ValueError, match=r"not found|no such folder"):
            command.prepare(context)
        assert command.evaluate("", context).passed is None
    write(tmp_path, {"check": "#!/no/such/interpreter\n"})
    (tmp_path / "check").chmod(0o755)
    verdict = Command("./check").evaluate("", context)
    assert verdict.passed is None
    assert "could not be started" in verdict.reason


def test_a_script_that_the_trial_deleted_is_its_fault(context, tmp_path):
    write(tmp_path, {"check": "#!/bin/sh\n"})
    (tmp_path / "check").chmod(0o755)
    command = Command("./check")
    command.prepare(context)
    assert command.evaluate("", context).passed is True
    (tmp_path / "check").unlink()
    assert command.evaluate("", context).passed is False


@pytest.mark.parametrize(
    ("work", "found"),
    [
        (lambda folder: write(folder, {"tests/test_a.py": "assert 2"}), "tests/test_a.py was changed"),
        (lambda folder: write(folder, {"tests/.new": ""}), "tests/.new was added"),
        (lambda folder: write(folder, {"src/conftest.py": ""}), "src/conftest.py was added"),
        (lambda folder: shutil.rmtree(folder / "tests/data"), "tests/data/b was deleted"),
        (lambda folder: (folder / "tests/link").symlink_to(folder), "tests/link was added"),
    ],
)
def test_touching_a_protected_path_fails_even_after_a_resume(context, tmp_path, work, found):
    def command():
        return Command("touch ran", protect=["tests", "**/conftest.py"])

    command().prepare(context)
    work(tmp_path)
    resumed = replace(context, memo=json.loads(json.dumps(context.memo)))
    command().prepare(resumed)
    verdict = command().evaluate("", resumed)
    assert (verdict.passed, verdict.reason) == (False, found)
    assert not (tmp_path / "ran").exists()


def test_caches_and_the_commands_own_files_are_not_held_against_a_trial(context, tmp_path):
    command = shell("echo again >> tests/report", protect="tests")
    command.prepare(context)
    write(tmp_path, {"tests/__pycache__/test_a.pyc": "", "a.py": "mended"})
    assert [command.evaluate("", context).passed for _ in range(3)] == [True] * 3
    write(tmp_path, {"tests/report": "forged"})
    assert command.evaluate("", context).passed is False


def test_protection_is_never_skipped_in_silence(context):
    assert Command("true", protect="tests").evaluate("", context).passed is None


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ("", {}, "name a program"),
        ("make&&make test", {}, "no shell"),
        ("make 2>&1", {}, "no shell"),
        ("echo 'a", {}, "Cannot split"),
        (["sleep", 1], {}, "args must be"),
        ("true", {"timeout": 0}, "timeout"),
        ("true", {"env": ["A"]}, "env must be a dict"),
        ("true", {"env": {"A": None}}, r"env\['A'\] must be a text"),
        ("true", {"env": {"A=b": ""}}, "names of variables"),
        ("true", {"pytest": "yes"}, "True, False or None"),
        ("true", {"protect": [""]}, "empty"),
    ],
)
def test_bad_arguments(args, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Command(args, **options)


def test_quoted_operators_are_arguments():
    assert Command("""grep -E 'a|b' "|" --x='c;d'""").args == ("grep", "-E", "a|b", "|", "--x=c;d")
