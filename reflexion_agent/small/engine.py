"""llama.cpp, loaded once for each file and shared by every model object in the process."""

import os
import queue
import secrets
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any

from reflexion_agent.core.errors import ModelError

Chunk = dict[str, Any]

# Prompts that a later call displaced wait here, so the actor's survives the judge's and the reflector's.
_PROMPT_CACHE_MIB = 512
# The engine reports after each batch of the prompt, which is also its chance to be cancelled.
_BATCH_TOKENS = 128
# When the latest tokens also stand earlier in the text, those that followed them there are tried, all in one pass.
_MATCHED_TOKENS = 3
_GUESSED_TOKENS = 7

_engines: dict[tuple[object, ...], "Engine"] = {}
_loading = threading.Lock()


def shared_engine(file: Path, context_tokens: int, threads: int, slots: int) -> "Engine":
    # A forked process inherits the table, but not the engines' threads.
    key = (os.getpid(), file.resolve(), context_tokens, threads, slots)
    with _loading:
        if key not in _engines:
            _engines[key] = Engine(file, context_tokens, threads, slots)
        return _engines[key]


class Engine:
    """Answers OpenAI-style chat requests, as many at a time as it has slots, from any thread."""

    def __init__(self, file: Path, context_tokens: int, threads: int, slots: int) -> None:
        try:
            xllamacpp = _library()
            self.server = xllamacpp.Server(_settings(file, context_tokens, threads, slots))
        except (ImportError, OSError) as error:
            raise ModelError(f"The engine does not run here: {error}. Reinstall xllamacpp, or use Ollama.") from error
        except RuntimeError as error:
            raise ModelError(
                f"Could not load {file}: it is damaged, is not a GGUF chat model, or does not fit in memory. "
                "Delete it and fetch it again, or choose a smaller model, a smaller context_tokens or fewer slots."
            ) from error

    def stream(self, request: dict[str, Any]) -> Generator[Chunk, None, None]:
        """The reply's chunks. Closing the generator, as Ctrl-C does, stops the engine too."""
        chunks: queue.SimpleQueue[Chunk | Exception | None] = queue.SimpleQueue()
        cancelled = threading.Event()

        def on_chunk(chunk: Chunk) -> bool:
            chunks.put(chunk)
            return cancelled.is_set()

        def work() -> None:
            streaming = {"stream": True, "stream_options": {"include_usage": True}, "return_progress": True}
            try:
                self.server.handle_chat_completions(request | streaming, on_chunk)
            except Exception as error:
                chunks.put(error)
            chunks.put(None)

        # The engine's call blocks outside Python, where no signal would be seen.
        threading.Thread(target=work, name="reflexion-local-model").start()
        try:
            while (chunk := chunks.get()) is not None:
                if isinstance(chunk, Exception):
                    raise ModelError(_explain({"message": chunk})) from chunk
                if "error" in chunk:
                    raise ModelError(_explain(chunk["error"]))
                yield chunk
        finally:
            cancelled.set()


def _library() -> Any:
    """OpenMP reads its settings once, as it is loaded. The user's own win, and child processes do not inherit ours."""
    ours = {} if "OMP_WAIT_POLICY" in os.environ else {"OMP_WAIT_POLICY": "PASSIVE"}
    # A thread that spins while it waits takes the core from the very thread that it waits for.
    os.environ.update(ours)
    try:
        import xllamacpp
    finally:
        for name in ours:
            del os.environ[name]
    return xllamacpp


def _settings(file: Path, context_tokens: int, threads: int, slots: int) -> Any:
    xllamacpp = _library()
    settings = xllamacpp.CommonParams()
    settings.model.path = str(file)
    settings.n_parallel = slots
    settings.n_ctx = context_tokens * slots
    settings.n_batch = settings.n_ubatch = _BATCH_TOKENS
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = threads
    settings.cache_ram_mib = _PROMPT_CACHE_MIB
    # Some weights are repacked for the processor, and a memory map would hold those twice.
    settings.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # On a CPU, flash attention writes more slowly than the plain kind.
    settings.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    if slots == 1:  # Several replies at once leave no idle arithmetic for guesses.
        settings.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        settings.speculative.ngram_simple.size_n = _MATCHED_TOKENS
        settings.speculative.ngram_simple.size_m = _GUESSED_TOKENS
    settings.warmup = False
    settings.verbosity = -1
    # The engine always listens on a port. We call it directly, and nobody is told this key.
    settings.hostnames = ["127.0.0.1"]
    settings.api_keys = [secrets.token_urlsafe(32)]
    settings.ui = False
    settings.endpoint_slots = False
    settings.n_threads_http = 1
    return settings


def _explain(error: dict[str, Any]) -> str:
    if error.get("type") == "exceed_context_size_error":
        return (
            f"The prompt of {error['n_prompt_tokens']:,} tokens does not fit the embedded model's context of "
            f"{error['n_ctx']:,}. Shorten the task or the tools' output, or use a model with a longer context "
            "and raise context_tokens."
        )
    return f"The embedded model refused the request: {error.get('message')}. Check the options passed to it."
