from dataclasses import fields

from reflexion_agent import LocalModel
from reflexion_agent.cli.setup import Setup, name_to_choose_again


def resumes_on(name):
    return Setup(**dict.fromkeys(field.name for field in fields(Setup)) | {"model": name}).model


def test_a_run_is_resumed_on_the_model_that_was_the_default_when_it_began():
    assert resumes_on("local") == "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
    assert resumes_on(name_to_choose_again("local", LocalModel())) == "local:HuggingFaceTB/SmolLM3-3B"
