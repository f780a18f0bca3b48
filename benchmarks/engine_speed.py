"""How many tokens a second the embedded model reads, writes, and rewrites from its prompt, by the engine's own clock.

Run: python benchmarks/engine_speed.py [--busy] [--server PATH_OF_LLAMA_SERVER] [--repeats 3]
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

from reflexion_agent import LocalModel
from reflexion_agent.small import DEFAULT_MODEL
from reflexion_agent.small.cores import usable_cores
from reflexion_agent.small.weights import gguf_file

KEPT_BESIDE_BUSY = 0.45
ANSWERS = Path(__file__).with_name("data") / "judge-calibration.jsonl"
TEXT = max((json.loads(line)["answer"] for line in ANSWERS.read_text(encoding="utf-8").splitlines()), key=len)
OPTIONS = {"max_tokens": 64, "temperature": 0, "cache_prompt": False}


def speeds(label, ask, repeats):
    """`ask` takes messages and gives the engine's timings."""
    prompts = ("Tell a long story about a lighthouse.", f"{TEXT}\n\nCopy this text, but put 'city' for 'town'.")
    rounds = []
    for _ in range(repeats):
        fresh, copy = (ask([{"role": "user", "content": prompt}]) for prompt in prompts)
        rounds.append((copy["prompt_per_second"], fresh["predicted_per_second"], copy["predicted_per_second"]))
    reads, writes, rewrites = map(statistics.median, zip(*rounds, strict=True))
    print(f"{label:<24} reads {reads:.1f}, writes {writes:.1f}, rewrites {rewrites:.1f}", flush=True)
    return reads, writes, rewrites


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def llama_server(program):
    """On the same weights and threads, and otherwise with its own defaults."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = f"--host 127.0.0.1 --port {port} --threads {usable_cores()} --ctx-size 6144 --parallel 1"

    def ask(messages):
        body = {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}, **OPTIONS}
        address = f"http://127.0.0.1:{port}/v1/chat/completions"
        with urlopen(Request(address, json.dumps(body).encode(), {"Content-Type": "application/json"})) as reply:
            return json.load(reply)["timings"]

    with running(program, "--model", gguf_file(DEFAULT_MODEL), *settings.split()) as server:
        while not is_ready(port):
            if server.poll() is not None:
                sys.exit(f"{program} ended with status {server.returncode}.")
            time.sleep(0.5)
        yield ask


def is_ready(port):
    try:
        with urlopen(f"http://127.0.0.1:{port}/health"):
            return True
    except OSError:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", action="store_true", help="also measure beside one busy process")
    parser.add_argument("--server", help="also measure this llama-server")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    model = LocalModel(**OPTIONS)

    def ask(messages):
        return model.generate(messages).raw["timings"]

    print(f"{model.model_id}, {usable_cores()} threads, median of {options.repeats}")
    alone = speeds("LocalModel", ask, options.repeats)
    if options.server:
        with llama_server(options.server) as ask_server:
            speeds("llama-server", ask_server, options.repeats)
    if options.busy:
        with running(sys.executable, "-c", "while True: pass"):
            beside = speeds("beside one busy process", ask, options.repeats)
        kept = [slow / fast for slow, fast in zip(beside, alone, strict=True)]
        print(f"It keeps {', '.join(f'{each:.0%}' for each in kept)} (target: {KEPT_BESIDE_BUSY:.0%})")
        sys.exit(min(kept) < KEPT_BESIDE_BUSY)


if __name__ == "__main__":
    main()
