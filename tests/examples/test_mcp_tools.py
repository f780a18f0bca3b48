from examples import mcp_tools
from reflexion_agent.testing import ScriptedModel, code


def books(says):
    return code(f"book(day='Friday', time=free_time(day='Friday'))\nfinal_answer({says!r})")


def test_three_trials_reach_the_server_twice(tmp_path):
    another = code("book(day='Friday', time='20:00')")
    model = ScriptedModel(
        books("Done. " * 9), "Say less.", another, books("Done. " * 9), "Less!", books("Friday, 19:30.")
    )
    result = mcp_tools.main(model, log := tmp_path / "log.txt")
    assert (result.success, result.trials) == (True, 3)
    assert log.read_text().splitlines() == ["looked up Friday", "booked Friday 19:30"]
    assert "called already" in model.prompts[3]
