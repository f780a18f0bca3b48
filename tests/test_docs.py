import re
from pathlib import Path

import pytest

from reflexion_agent.testing import ScriptedModel, answer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def stand_in(*args, **kwargs):
    return ScriptedModel(lambda prompt: answer("An answer.") if "New task:" in prompt else "Yes")


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=lambda page: page.name)
def test_the_python_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("smolagents.LiteLLMModel", "reflexion_agent.LocalModel", "reflexion_agent.choose_model"):
        monkeypatch.setattr(name, stand_in)
    namespace = {"__name__": "__main__"}
    for number, example in enumerate(examples_in(page)):
        # In a file, because smolagents' @tool reads its function's source.
        script = tmp_path / f"example_{number}.py"
        script.write_text(example, encoding="utf-8")
        exec(compile(example, script, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
