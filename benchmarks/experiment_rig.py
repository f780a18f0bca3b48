"""What the benchmarks of experiments and batches share: a provider on loopback, and the command aimed at it."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Call:
    parcel: int
    """The number of the task that it was for."""
    began: float
    ended: float


class Provider(ThreadingHTTPServer):
    """Speaks OpenAI's protocol. `reply` is given the request's text."""

    request_queue_size = 256

    def __init__(self, reply: Callable[[str], str], seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.seconds = reply, seconds
        self.calls: list[Call] = []

    def handle_error(self, *arguments: object) -> None:
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    server: Provider
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        began, request = time.monotonic(), self.rfile.read(int(self.headers["Content-Length"])).decode()
        time.sleep(self.server.seconds)
        message = {"role": "assistant", "content": self.server.reply(request)}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        body = json.dumps({"id": "1", "object": "chat.completion", "choices": choices, "usage": usage}).encode()
        self.server.calls.append(Call(int(re.findall(r"parcel (\d+)", request)[0]), began, time.monotonic()))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def serving(reply: Callable[[str], str], seconds: float) -> Iterator[Provider]:
    with Provider(reply, seconds) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()


def environment(*, key: bool = True) -> dict[str, str]:
    """This process's, with a made-up key in place of any real one."""
    variables = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    return variables | {"PYTHON_DOTENV_DISABLED": "1"} | ({"OPENAI_API_KEY": "made-up-key"} if key else {})


def start_bench(folder: Path, tasks: int, provider: Provider, *options: str, key: bool = True) -> subprocess.Popen:
    task = {"criteria": 'Contains the word "please"', "expected": "please"}
    lines = [json.dumps(task | {"task": f"Ask for parcel {number}."}) for number in range(1, tasks + 1)]
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    return start_command(folder, provider, "bench", "tasks.jsonl", "--out", "out", *options, key=key)


def start_command(folder: Path, provider: Provider, *arguments: str, key: bool = True) -> subprocess.Popen:
    model = ["--model", "openai/gpt-4.1-mini", "--api-base", f"http://127.0.0.1:{provider.server_port}"]
    command = [sys.executable, "-m", "reflexion_agent", *arguments, *model]
    with (folder / "log").open("a") as log:
        return subprocess.Popen(command, cwd=folder, env=environment(key=key), stdout=log, stderr=log)


def check_finished(command: subprocess.Popen, folder: Path) -> None:
    if command.wait() != 0:
        sys.exit(f"The command ended with status {command.returncode}:\n{(folder / 'log').read_text()[-3000:]}")


def megabytes(process: psutil.Process) -> list[float]:
    """Of the process and its descendants. One between fork and exec is left out: its memory is still its parent's."""
    others = [
        each for each in process.children(recursive=True) if each.cmdline() != psutil.Process(each.ppid()).cmdline()
    ]
    return [each.memory_info().rss / 1e6 for each in [process, *others]]


@contextmanager
def dask_worker(address: str, threads: int) -> Iterator[psutil.Process]:
    options = ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", str(threads), *options]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL) as worker:
        try:
            yield psutil.Process(worker.pid)
        finally:
            worker.kill()
