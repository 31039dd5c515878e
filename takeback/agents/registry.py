"""Finds the agents in `clients/` by their file names."""

import os

from .base import Agent


def load(name: str) -> Agent:
    module = __import__(f"{__package__}.clients.{name}", fromlist=["AGENT"])
    agent: Agent = module.AGENT
    return agent


def all_agents() -> list[Agent]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), "clients"))
    return [load(name[:-3]) for name in sorted(names) if name.endswith(".py") and name[0].isalpha()]


def calling_sessions() -> list[str]:
    """The agent sessions and processes that this command was started from, going by the environment."""
    named = [(agent.session(), agent.client()) for agent in all_agents()]
    return [key for session, client in named if session for key in (session, client) if key]


def hook_files(root: str) -> list[str]:
    return [path for agent in all_agents() for where in ("", root) if (path := agent.hooks_path(where))]
