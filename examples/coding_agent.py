"""Mend a small repository until pytest passes. Each trial starts from clean files, and may not edit the tests.

It needs git and pytest. The tests run the model's code with your rights: there is no sandbox.
"""

from pathlib import Path
from tempfile import mkdtemp

from smolagents import Model, Tool, tool

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Command
from reflexion_agent.tools import files_only, read_only

REPOSITORY = {
    "basket.py": """def total(prices, percent_off=0):
    return sum(prices) - percent_off
""",
    "test_basket.py": """from basket import total


def test_full_price():
    assert total([20, 30]) == 50


def test_ten_percent_off():
    assert total([20, 30], percent_off=10) == 45
""",
    "pytest.ini": "[pytest]\naddopts = -q --tb=short\n",
}
TASK = f"""A test fails because of a bug in basket.py, which holds:

{REPOSITORY["basket.py"]}
percent_off is a percentage of the sum, so total([20, 30], percent_off=10) should be 45.
Save the mended file with write_file("basket.py", text). Then give final_answer("done")."""


def file_tools(folder: Path) -> list[Tool]:
    def inside(name: str) -> Path:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError(f"{name} is outside the repository.")
        return path

    @tool
    def read_file(name: str) -> str:
        """Gives the text of a file.

        Args:
            name: The file's name.
        """
        return inside(name).read_text(encoding="utf-8")

    @tool
    def write_file(name: str, text: str) -> str:
        """Replaces the whole text of a file.

        Args:
            name: The file's name.
            text: Its new text.
        """
        inside(name).write_text(text, encoding="utf-8")
        return f"Saved {name}."

    return [read_only(read_file), files_only(write_file)]


def main(model: Model, folder: Path) -> ReflexionResult:
    for name, text in REPOSITORY.items():
        (folder / name).write_text(text, encoding="utf-8")
    tests = Command("pytest", timeout=120)
    agent = ReflexionAgent(file_tools(folder), model, evaluators=[tests], workspace=folder, max_trials=3, max_steps=4)
    result = agent.run(TASK)
    show_result(result)
    print(f"The files are in {folder}. For every trial's, see: reflexion workspace list --folder {folder}")
    return result


if __name__ == "__main__":
    main(choose_model(), Path(mkdtemp(prefix="basket-")))
