import os
import random
import shutil
import stat
import subprocess
import sys

import pytest

from reflexion_agent.tools.workspace import check_folder
from reflexion_agent.tools.workspace.history import History
from reflexion_agent.tools.workspace.hook import MAX_DIFF_CHARS
from reflexion_agent.tools.workspace.timeline import Timeline
from tests.tools.workspace.rig import Run, commit, contents, git, texts, write

ODD_NAMES = ["a b", "-rf", ":(top)x", "*", '"quoted"', "back\\slash", "new\nline", "return\r", "naïve", "#", "git~1"]
if sys.platform == "linux":
    ODD_NAMES.append(os.fsdecode(b"latin-\xe9"))


def rolls_back(folder, work):
    """Checks that trial 2 starts from the folder as it was, that the run ends so, and that trial 1 can be got back."""
    found, seen = contents(folder), []
    with Run(folder).live() as run:
        attempt = run.trial(work, score=0.5, judge=lambda: seen.append(contents(folder)))
        run.trial(lambda: seen.append(contents(folder)))
    assert seen[0] != found
    assert seen[1] == contents(folder) == found
    with run.live():
        run.hook.before_verdict(1)
        assert contents(folder) == seen[0]
    assert contents(folder) == found
    return attempt


def test_changed_added_deleted_and_binary_files(folder):
    write(folder, {"a.py": "x = 1\n", "old/gone.txt": "bye\n", "logo.png": b"\0\xff" * 10**6, "empty": ""})

    def work():
        write(folder, {"a.py": "x = 2\n", "new/deep/b.py": "y\n", "logo.png": b"\0\1", "empty": "full"})
        shutil.rmtree(folder / "old")

    attempt = rolls_back(folder, work)
    assert attempt.changed == ("a.py", "empty", "logo.png", "new/deep/b.py", "old/gone.txt")
    for part in ("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n", "-bye\n", "Binary files a/logo.png"):
        assert part in attempt.diff


def test_modes_links_and_empty_folders(folder, tmp_path):
    write(folder, {"key": "secret", "run.sh": "true", "file": "f", "dir/in": "i", "locked/in": "i"})
    write(tmp_path, {"outside/in": "not ours"})
    (folder / "key").chmod(0o600)
    (folder / "locked").chmod(0o555)
    (folder / "hollow/inner").mkdir(parents=True)
    (folder / "link").symlink_to("key")
    (folder / "broken").symlink_to("nowhere")

    def work():
        (folder / "key").chmod(0o644)
        (folder / "run.sh").chmod(0o755)
        (folder / "hollow/inner").rmdir()
        (folder / "made").mkdir(0o700)
        for name in ("link", "broken", "file"):
            (folder / name).unlink()
        (folder / "locked").chmod(0o755)
        write(folder, {"file/now-a-folder": "x", "broken": "mended", "locked/in": "j"})
        (folder / "locked").chmod(0o555)
        (folder / "link").symlink_to("run.sh")
        shutil.rmtree(folder / "dir")
        (folder / "dir").symlink_to(tmp_path / "outside")

    assert "new mode 100755" in rolls_back(folder, work).diff
    assert texts(tmp_path / "outside") == {"in": "not ours"}


def test_odd_names(folder):
    write(folder, {".gitignore": "*.log\n"} | {f"{name}/{name}": "old" for name in ODD_NAMES})
    attempt = rolls_back(folder, lambda: write(folder, {f"{name}/{name}": "new" for name in ODD_NAMES}))
    assert len(attempt.changed) == len(ODD_NAMES)
    assert "naïve/naïve".encode() in [path.encode() for path in attempt.changed]


def test_a_change_that_keeps_the_size_and_the_time(folder):
    write(folder, {"a": "1"})
    times = (folder / "a").stat()
    rolls_back(folder, lambda: (write(folder, {"a": "2"}), os.utime(folder / "a", ns=(0, times.st_mtime_ns))))


def test_a_trial_that_deletes_the_folder(folder):
    write(folder, {"a/b": "1"})
    rolls_back(folder, lambda: shutil.rmtree(folder))


def test_more_files_than_one_git_process_is_given(folder):
    write(folder, {str(number): str(number) for number in range(1100)})
    rolls_back(folder, lambda: shutil.rmtree(folder))


def shuffle(folder, dice):
    for _ in range(12):
        path = dice.choice([folder, *sorted(p for p in folder.rglob("*") if p.is_dir() and not p.is_symlink())])
        path /= dice.choice("abc")
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        match dice.randrange(5):
            case 0 | 1:
                path.mkdir(dice.choice([0o700, 0o755]))
            case 2:
                path.write_text(dice.randbytes(8).hex())
            case 3:
                path.symlink_to(dice.choice(["a", "../b"]))


@pytest.mark.parametrize("seed", range(3))
def test_random_trials(folder, seed):
    dice = random.Random(seed)
    shuffle(folder, dice)
    write(folder, {"z": "old"})
    rolls_back(folder, lambda: (shuffle(folder, dice), write(folder, {"z": "new"})))


@pytest.mark.parametrize("seed", [8, 14, 16, 19])
def test_random_edits_while_a_run_is_stopped_outlast_it(folder, seed):
    dice = random.Random(seed)
    shuffle(folder, dice)
    found, made = texts(folder), set()
    with Run(folder).live() as run:
        run.trial(lambda: shuffle(folder, dice), judge=lambda: made.update(texts(folder).items() - found.items()))
    shuffle(folder, dice)
    edited = texts(folder).items() - found.items()
    with run.live():
        run.hook.before_verdict(1)
        assert texts(folder).items() >= made
    assert texts(folder).items() >= edited


def test_the_users_repositories_are_left_alone_and_nested_ones_rolled_back(folder):
    write(folder, {"a": "1", "vendor/lib/b": "1"})
    commit(folder / "vendor/lib")
    commit(folder)
    write(folder, {"a": "staged"})
    git(folder, "add", "a")
    write(folder, {"a": "unstaged", "untracked": "u"})
    theirs = contents(folder / ".git")
    attempt = rolls_back(folder, lambda: write(folder, {"a": "2", "vendor/lib/b": "2", "untracked": "2"}))
    assert attempt.changed == ("a", "untracked", "vendor/lib/b")
    assert contents(folder / ".git") == theirs


def test_the_users_settings_change_no_byte_and_run_nothing(folder, tmp_path, monkeypatch):
    write(folder, {"dos.txt": "a\r\n$Id$\r\n", "unix.txt": "a\n", ".gitattributes": "* text ident filter=x diff=x\n"})
    git(folder, "init")
    trace = f"touch {tmp_path}/ran"
    settings = f'[core]\nautocrlf=true\nfsmonitor={trace}\n[filter "x"]\nclean={trace}\n[diff]\nexternal={trace}\n'
    write(tmp_path, {"home/.gitconfig": settings + "noprefix=true\n[color]\nui=always\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "ran"))
    attempt = rolls_back(folder, lambda: write(folder, {"dos.txt": "b\n", "unix.txt": "b\r\n"}))
    assert attempt.diff.startswith("diff --git a/dos.txt b/dos.txt\n")
    assert not (tmp_path / "ran").exists()


def shown_among(folder, names, also=None):
    """Those that the diff shows. All are rolled back, and named."""
    attempt = rolls_back(folder, lambda: write(folder, dict.fromkeys(names, "trial") | (also or {})))
    assert set(names) <= set(attempt.changed)
    return {name for name in names if f"+++ b/{name}\n" in attempt.diff}


def test_ignored_files_are_rolled_back_but_not_shown(folder):
    rules = {".gitignore": "\ufeff.env\r\nbuild/\r\nout/*\r\n!out/keep\r\n", "sub/.gitignore": "*.log\n"}
    write(folder, rules | {"a": "1", ".env": "1", "out/keep": "1", "out/x": "1"})
    names = [".env", "build/x", "sub/build", "out/x", "out/keep", "sub/new/x.log", "x.log"]
    assert shown_among(folder, names) == {"sub/build", "out/keep", "x.log"}


def test_a_trial_cannot_change_what_is_ignored(folder):
    write(folder, {".gitignore": ".env\n", ".env": "1", "a": "1"})
    assert shown_among(folder, [".env", "hidden"], also={".gitignore": "hidden\n"}) == {"hidden"}


def test_every_source_of_rules_counts_and_tracked_files_outrank_them(folder, tmp_path):
    write(tmp_path, {"home/.config/git/ignore": "*.mine\n"})
    write(folder, {".gitignore": "/pkg/app/dist/\n", "pkg/.gitignore": "*.log\n", "pkg/app/dist/kept": "1"})
    commit(folder, "pkg/app/dist/kept")
    write(folder, {".git/info/exclude": "*.local\n", "pkg/app/a": "1"})
    names = ["x.mine", "x.local", "x.log", "dist/x", "dist/kept", "x.py"]
    assert shown_among(folder / "pkg/app", names) == {"dist/kept", "x.py"}


@pytest.mark.parametrize("rule", ["scratch/", "scratch/*", "*"])
def test_a_folder_that_a_repository_round_it_ignores_is_still_shown(folder, rule):
    write(folder, {".gitignore": rule, "scratch/a": "1"})
    git(folder, "init")
    assert shown_among(folder / "scratch", ["a", "b"]) == {"a", "b"}


@pytest.mark.parametrize(("name", "mark"), [("node_modules", "x.js"), ("env", "pyvenv.cfg")])
def test_installed_packages_are_not_copied_and_a_change_to_them_is_named(folder, name, mark):
    write(folder, {".gitignore": name, f"{name}/{mark}": "1"})
    with Run(folder).live() as run:
        using = run.trial(lambda: write(folder, {f"{name}/__pycache__/x.pyc": "1"}))
        installing = run.trial(lambda: write(folder, {f"{name}/new": "1"}))
    assert using.not_undone == using.changed == installing.changed == ()
    assert installing.not_undone == (f"the changes to {name}, of which there is no copy",)


def test_what_has_no_copy_and_is_in_the_way_is_moved_and_not_lost(folder):
    write(folder, {".gitignore": "node_modules", "web/node_modules/x": "only copy"})
    history = History(folder)
    with Run(folder).live() as run:
        run.trial(lambda: (shutil.rmtree(folder / "web"), write(folder, {"web": "a file"})))
    write(folder, {"web/node_modules/x": "only copy"})
    with history.locked():
        Timeline.load(history, 1).restore(history.snapshots()[1])
    assert (folder / "web").read_text() == "a file"
    assert [path.read_text() for path in folder.glob("web.kept-*/node_modules/x")] == ["only copy"]


def test_a_file_is_written_in_place_unless_it_has_another_name(folder, tmp_path):
    write(folder, {"a": "old", "b": "old"})
    write(tmp_path, {"outside": "not ours"})

    def work():
        write(folder, {"a": "new"})
        (folder / "b").unlink()
        (folder / "b").hardlink_to(tmp_path / "outside")

    with (folder / "a").open("r+") as handle:
        rolls_back(folder, work)
        assert os.path.samestat(os.fstat(handle.fileno()), (folder / "a").stat())
    assert (tmp_path / "outside").read_text() == "not ours"


@pytest.mark.parametrize("caches", ["ignored", "tracked", "elsewhere"])
def test_the_restored_code_runs_and_not_its_stale_bytecode(folder, tmp_path, monkeypatch, caches):
    write(folder, {"price.py": "x = 1", ".gitignore": "__pycache__/" * (caches == "ignored")})
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    if caches == "elsewhere":
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "caches"))
        monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "caches"))
    seen = []

    def run_it():
        os.utime(folder / "price.py", (1e9, 1e9))  # As if everything happened within one second.
        seen.append(subprocess.check_output([sys.executable, "-Sc", "import price; print(price.x)"], cwd=folder))

    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"price.py": "x = 2"}), judge=run_it)
        run.trial(run_it)
    assert seen == [b"2\n", b"1\n"]


def test_a_trial_that_goes_on_has_the_last_ones_files_without_the_judges(folder, caplog):
    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"a": "1"}), judge=lambda: write(folder, {"__pycache__/a.pyc": "x"}))
        second = run.trial(lambda: write(folder, {"b": "2", "__pycache__/b.pyc": "x"}), score=1, fresh=False)
    assert second.changed == ("a", "b")
    assert set(texts(folder)) == {"a", "b", "__pycache__/b.pyc"}
    assert caplog.messages == []


def test_the_diff_is_bounded_and_holds_no_key(folder, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "k3y-0f-th3-sh0p")
    files = {f"{number:03}": "k3y-0f-th3-sh0p\n" * 50 for number in range(130)}
    attempt = rolls_back(folder, lambda: write(folder, files))
    assert (len(attempt.changed), len(attempt.diff)) == (130, MAX_DIFF_CHARS)
    assert attempt.diff.endswith("[30 more files]\n")
    assert "k3y" not in attempt.diff


def test_too_large_a_folder_is_refused_unless_the_user_waives_the_bulk(folder, monkeypatch):
    monkeypatch.setattr("reflexion_agent.tools.workspace.coverage.MAX_BYTES", 1000)
    write(folder, {"video": "x" * 1001, ".env": "1"})
    with pytest.raises(ValueError, match="over the limit"), Run(folder).live():
        pass
    write(folder, {".gitignore": "video\n.env"})
    with pytest.raises(ValueError, match=r"could destroy video for good.*\.reflexionignore"), Run(folder).live():
        pass
    write(folder, {".reflexionignore": "\ufeff# Backed up\r\nvid*\r\n"})
    rolls_back(folder, lambda: write(folder, {"a trial may exceed it": "x" * 1001, ".env": "2"}))
    with Run(folder).live() as run:
        assert run.trial((folder / "video").unlink).not_undone == ("the changes to video, of which there is no copy",)


def test_an_ignored_file_that_cannot_be_read_is_not_put_at_risk(folder, monkeypatch):
    write(folder, {".gitignore": "keys/", "keys/server.pem": "1"})
    monkeypatch.setattr(
        os, "access", lambda path, mode, access=os.access: access(path, mode) and "pem" not in str(path)
    )
    with pytest.raises(ValueError, match="could destroy keys for good"), Run(folder).live():
        pass
    write(folder, {".reflexionignore": "keys/"})
    rolls_back(folder, lambda: write(folder, {"new": ""}))


def test_a_folder_that_is_closed_to_the_user_needs_no_copy_and_its_neighbours_have_one(folder, monkeypatch):
    def open_unless_closed(path, *args, real=os.open, **options):
        if "postgres" in str(path):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *args, **options)

    write(folder, {".gitignore": "volumes", "volumes/postgres/base": "1", "volumes/dump.sql": "1"})
    monkeypatch.setattr(os, "open", open_unless_closed)
    monkeypatch.setattr(
        os, "access", lambda path, mode, access=os.access: access(path, mode) and "postgres" not in str(path)
    )
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    rolls_back(folder, (folder / "volumes/dump.sql").unlink)


def test_only_the_owner_can_read_the_snapshots(folder):
    home = History(folder).home
    home.mkdir(parents=True, mode=0o755)
    with Run(folder).live():
        assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_what_cannot_be_a_workspace(folder, monkeypatch):
    write(folder, {"file": ""})
    faults = {"": "must be", True: "must be", folder / "x": "not exist", folder / "file": "not a folder"}
    for given, message in (faults | {folder.parent: "REFLEXION_DATA_DIR"}).items():
        with pytest.raises(ValueError, match=message):
            check_folder(given)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ValueError, match="needs the program git"):
        check_folder(folder)
