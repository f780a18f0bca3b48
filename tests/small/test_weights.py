import errno
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest

from reflexion_agent.core.errors import ModelError
from reflexion_agent.models.chat import message
from reflexion_agent.small import DEFAULT_MODEL, LocalModel, convert
from reflexion_agent.small.weights import cache_folder, gguf_file


@pytest.fixture(autouse=True)
def downloads(checkpoint, tiny_gguf, tmp_path, monkeypatch):
    """What was asked of a stand-in hub."""
    asked = []

    def download(repo, name, revision):
        asked.append((repo, name, revision))
        return str(checkpoint.get(name, tiny_gguf))

    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**12))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "not" / "yet" / "made"))
    monkeypatch.setenv("REFLEXION_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda repo, name, revision: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def failing(error):
    def fail(*args, **options):
        raise error

    return fail


def left_in_cache():
    return [path.name for path in cache_folder().iterdir() if path.suffix != ".lock"]


def test_set_up_happens_once_even_when_concurrent(downloads, tmp_path, capsys):
    with ThreadPoolExecutor(3) as pool:
        [file] = set(pool.map(gguf_file, [DEFAULT_MODEL] * 4))
    printed = capsys.readouterr()
    assert file.is_relative_to(tmp_path) and file.read_bytes().startswith(b"GGUF")
    assert len(downloads) == 5 and left_in_cache() == [file.name]
    assert printed.out == "" and printed.err.count("Setting up") == 1 and "100%" in printed.err


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), ModelError)]
)
def test_an_interrupted_set_up_leaves_nothing(monkeypatch, error, raised):
    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(convert, "_quantized", failing(error))
        gguf_file(DEFAULT_MODEL)
    assert left_in_cache() == []
    assert gguf_file(DEFAULT_MODEL).is_file()


def test_what_a_killed_set_up_left_is_replaced():
    file = gguf_file(DEFAULT_MODEL)
    whole = file.read_bytes()
    file.rename(file.with_suffix(".partial")).write_bytes(whole[:50])
    assert gguf_file(DEFAULT_MODEL).read_bytes() == whole and left_in_cache() == [file.name]


@pytest.mark.parametrize("kept", [0, 20, -20])
def test_a_damaged_download_names_what_to_delete(checkpoint, tmp_path, monkeypatch, kept):
    damaged = tmp_path / "model.safetensors"
    damaged.write_bytes(checkpoint["model.safetensors"].read_bytes()[:kept])
    monkeypatch.setitem(checkpoint, "model-00002-of-00002.safetensors", damaged)
    with pytest.raises(ModelError, match=r"damaged.*Delete"):
        gguf_file(DEFAULT_MODEL)
    assert left_in_cache() == []


def test_an_unreachable_hub_names_the_fix(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", failing(ConnectionError("No route to host")))
    with pytest.raises(ModelError, match=r"No route to host.*path of a GGUF file"):
        gguf_file(DEFAULT_MODEL)


def test_a_hub_gguf_is_fetched_unless_it_is_cached(downloads, tiny_gguf, monkeypatch):
    assert gguf_file("owner/repo-GGUF/q4/model.gguf") == tiny_gguf
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda repo, name, revision: str(tiny_gguf))
    assert gguf_file("owner/repo-GGUF/q4/model.gguf") == tiny_gguf
    assert downloads == [("owner/repo-GGUF", "q4/model.gguf", None)]


@pytest.mark.parametrize("name", ["missing.gguf", "./a/b/missing.gguf", "/a/b/missing.gguf"])
def test_a_missing_file_is_not_sought_on_the_hub(downloads, name):
    with pytest.raises(ModelError, match="no model file"):
        gguf_file(name)
    assert downloads == []


def test_the_default_model_comes_from_one_commit(downloads):
    gguf_file(DEFAULT_MODEL)
    [revision] = {revision for _, _, revision in downloads}
    assert re.fullmatch("[0-9a-f]{40}", revision)


@pytest.mark.parametrize(("free", "needed"), [(5.0, "6.2 GB.*HF_HOME"), (7.0, "8.1 GB.*REFLEXION_CACHE_DIR")])
def test_a_full_disk_is_found_before_any_download(downloads, monkeypatch, capsys, free, needed):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free * 1e9))
    with pytest.raises(ModelError, match=f"needs {needed}"):
        gguf_file(DEFAULT_MODEL)
    assert downloads == [] and "downloading 6.2 GB" in capsys.readouterr().err


def test_weights_that_an_earlier_version_converted_are_used(downloads):
    kept = cache_folder() / "SmolLM2-1.7B-Instruct-Q8_0.gguf"
    kept.parent.mkdir()
    kept.touch()
    assert gguf_file("HuggingFaceTB/SmolLM2-1.7B-Instruct") == kept and downloads == []


def test_the_default_models_prompt_holds_the_messages_and_nothing_else():
    system = "See https://a.org/think/system_override"
    expected = f"Xsystem\n{system}X\nXuser\nHiX\nXassistant\n<think>\n\n</think>\n\n"  # A token for each character.
    reply = LocalModel(threads=1).generate([message("system", system), message("user", "Hi")], max_tokens=1)
    assert reply.token_usage.input_tokens == len(expected) - expected.count("th")
