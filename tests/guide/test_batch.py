from reflexion_agent.testing import answer

REFLECTION = "Next time: put the item number in the description."


def reply(prompt):
    if "Next time" in prompt and "New task:" not in prompt:
        return "Next time: write a shorter description." if "apron" in prompt else REFLECTION
    if "apron" in prompt:
        return answer("Item 240 is a soft linen apron with two deep pockets and long ties.")
    if "Oak board" in prompt:
        return answer("Item 305 is a solid oak board.")
    if "Enamel mug" in prompt:
        return answer("Item 007 is a light enamel mug.")
    return answer("Item 112 is a pan for life." if REFLECTION in prompt else "A pan for life.")


def test_the_page(reader):
    prompts = reader.follow("batch.md", reply)
    assert (len(prompts), "Oak board" in prompts[-1]) == (8, True)
