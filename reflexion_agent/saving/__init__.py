"""A ReflexionAgent as plain data, and as a folder that runs."""

from reflexion_agent.saving.folder import finish_folder, read_folder
from reflexion_agent.saving.settings import export_settings, import_arguments
from reflexion_agent.saving.wrappers import export_wrappers, rewrap, unwrapped

__all__ = [
    "export_settings",
    "export_wrappers",
    "finish_folder",
    "import_arguments",
    "read_folder",
    "rewrap",
    "unwrapped",
]
