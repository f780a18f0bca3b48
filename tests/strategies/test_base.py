import pytest

from reflexion_agent import Strategy


@pytest.mark.parametrize("option", ["findings", "reflections"])
def test_an_unknown_option_names_the_classes_to_use(option):
    with pytest.raises(TypeError, match=f"no option '{option}'.*Feedback, Reflect or Revise"):
        Strategy("mine", **{option: True})
