from reflexion_agent.evaluators.code.rust import find_rustc as find

__all__ = ["find"]
