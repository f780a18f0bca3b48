"""`workspace=`: a folder that is put back between trials, with every state of it kept elsewhere."""

from reflexion_agent.tools.workspace.history import check_folder
from reflexion_agent.tools.workspace.hook import Workspace

__all__ = ["Workspace", "check_folder"]
