"""`python -m muster_bus agents.py`: serves the agents that some files or modules define."""

import argparse
import importlib
import sys
from pathlib import Path
from types import ModuleType

from . import Agent, SettingError, serve


def load(source: str) -> ModuleType:
    """Imports a file as `python FILE` would see it, with its neighbours in reach."""
    if not source.endswith(".py"):
        return importlib.import_module(source)
    file = Path(source).resolve()
    if not file.is_file():
        sys.exit(f"There is no file {source}.")
    sys.path.insert(0, str(file.parent))
    module = importlib.import_module(file.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != file:
        sys.exit(f"{source} has the name of another module, {module.__name__}. Rename it.")
    return module


def main() -> None:
    parser = argparse.ArgumentParser("python -m muster_bus", description="Serves agents until SIGTERM.")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a .py file, or a module's name")
    sources: list[str] = parser.parse_args().sources
    members = [member for source in sources for member in vars(load(source)).values()]
    agents = dict.fromkeys(member for member in members if isinstance(member, Agent))
    if not agents:
        sys.exit(f"Found no agent in {', '.join(sources)}. Put @agent above a function.")
    try:
        serve(*agents)
    except SettingError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
