"""Follows a page of the guide as a reader would, in an empty folder, with scripted replies in place of a model's.

| a block that opens with | is |
|---|---|
| ```python title="name.py", or any other language with a title | saved under that name |
| ```console | run: a line that starts with `$ ` is a command, and the lines below it are its standard output |

In the output, `...` stands for any text. A command must exit with 0, unless the next one is `echo $?`.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.guide.outputs import reads_as
from tests.mock_provider import KEY, MockProvider, Said

ROOT = Path(__file__).parents[2]
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass
class Reader:
    """Replies are given in order, and the last one repeats. A reply may be a function of the prompt."""

    folder: Path

    def follow(self, page, *replies):
        """Saves the page's files, runs its commands and checks what they print. Gives the model's prompts."""
        with _provider(replies) as provider:
            for block in _blocks(page):
                self._save(block)
                if block.info == "console":
                    self._check(block.content, provider)
        return [request.text for request in provider.requests]

    def copy(self, page):
        """Only saves the page's files, to try them on other replies."""
        for block in _blocks(page):
            self._save(block)

    def run(self, command, *replies):
        with _provider(replies) as provider:
            return self._run(command, provider)

    def _save(self, block):
        if title := re.search(r'title="(.+)"', block.info):
            path = self.folder / title[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.content, encoding="utf-8")

    def _check(self, session, provider):
        assert session.startswith("$ "), f"A console block must start with a command:\n{session}"
        steps = COMMAND_AND_OUTPUT.findall(session)
        status = 0
        for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", "")], strict=True):
            done = self._run(f"(exit {status}); {command}", provider)
            status = done.returncode
            report = f"$ {command}\n{done.stdout}\nExit status {status}. Standard error:\n{done.stderr}"
            assert status == 0 or following == "echo $?", report
            if not reads_as(done.stdout, shown):
                pytest.fail(f"The page shows:\n{shown}\nBut this was printed:\n{report}", pytrace=False)

    def _run(self, command, provider):
        environment = os.environ | {
            "REFLEXION_MODEL": "openai/scripted",
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": KEY,
            "PYTHONPATH": str(ROOT),
            "PYTHONUTF8": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "COLUMNS": "100",
        }
        return subprocess.run(
            ["sh", "-c", command], cwd=self.folder, env=environment, capture_output=True, encoding="utf-8", timeout=900
        )


@pytest.fixture
def reader(tmp_path):
    folder = tmp_path / "reader"
    folder.mkdir()
    return Reader(folder)


def _blocks(page):
    tokens = MarkdownIt().parse((ROOT / "docs" / "guide" / page).read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence"]


def _provider(replies):
    def counted(reply):
        def respond(request):
            text = reply(request.text) if callable(reply) else reply
            if not isinstance(text, str):
                return text
            sent, received = len(request.text) // 4, len(text) // 4
            usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
            return Said(text, usage=usage)

        return respond

    return MockProvider(*map(counted, replies))
