from examples import coding_agent
from reflexion_agent.testing import ScriptedModel, code
from tests.tools.workspace.rig import texts

MENDED = "def total(prices, percent_off=0):\n    return sum(prices) * (100 - percent_off) / 100\n"


def saves(name, text):
    return code(f"write_file({name!r}, {text!r})\nfinal_answer('done')")


def test_a_cheat_and_a_wrong_fix_leave_no_trace(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    folder = tmp_path / "basket"
    folder.mkdir()
    model = ScriptedModel(
        saves("test_basket.py", "def test_nothing(): pass"),
        "I must mend basket.py, not its tests.",
        saves("basket.py", MENDED.replace("100 -", "100 +")),
        "I added the percentage, and must subtract it.",
        saves("basket.py", MENDED),
    )
    result = coding_agent.main(model, folder)
    assert (result.success, result.trials) == (True, 3)
    assert "test_basket.py was changed" in model.prompts[1]
    assert "assert 55.0 == 45" in model.prompts[3]
    assert texts(folder) == coding_agent.REPOSITORY | {"basket.py": MENDED}
