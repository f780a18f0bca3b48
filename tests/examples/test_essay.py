from examples import essay
from reflexion_agent.testing import ScriptedModel, answer

DRAFT = "Trees are nice to have around. " * 6
REVISED = "Cities should plant trees, which cool the streets. " * 5


def test_the_next_trial_gets_the_draft_the_critique_and_the_reflection():
    critique = '{"score": 0.4, "feedback": "Say what trees do for a city."}'
    model = ScriptedModel(answer(DRAFT), critique, "I must give reasons.", answer(REVISED), '{"score": 0.95}')
    result = essay.main(model)
    assert (result.success, result.trials, result.output) == (True, 2, REVISED)
    for shown in (DRAFT.strip(), "Say what trees do for a city.", "I must give reasons."):
        assert shown in model.prompts[3]
