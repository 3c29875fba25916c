"""Which workspace each agent is in, and so which credential it gets."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from bot.model import DEFAULT_WORKSPACE, AgentConfig
from bot.settings import values
from bot.settings.workspaces import WorkspaceConfig


def place(agent: AgentConfig, address: str, workspaces: Mapping[str, WorkspaceConfig]) -> AgentConfig:
    """Settle an agent's workspace. `address` is what was pasted to locate it, which may show the workspace.

    A ValueError finishes a sentence that begins with the name of its `workspace` key.
    """
    names, at_address = ", ".join(workspaces), _at(address, workspaces)
    if agent.workspace and agent.workspace not in workspaces:
        raise ValueError(f"names no workspace. Use one of: {names}")
    if agent.workspace and at_address and agent.workspace not in at_address:
        raise ValueError(f"is {agent.workspace}, but the agent's address is in {at_address[0]}. Change one")
    choices = [agent.workspace] if agent.workspace else at_address or list(workspaces)
    if len(choices) == 1:
        return replace(agent, workspace=choices[0])
    if agent.url:
        raise ValueError(f"is missing. It says whose credential is sent to the url. Use one of: {names}")
    if DEFAULT_WORKSPACE not in choices:
        raise ValueError(f"is missing. Use one of: {', '.join(choices)}")
    return replace(agent, workspace=DEFAULT_WORKSPACE)


def _at(address: str, workspaces: Mapping[str, WorkspaceConfig]) -> list[str]:
    try:
        host, workspace_id = urlsplit(values.workspace(address.strip())).netloc, values.workspace_id(address)
    except ValueError:  # It is a bare id or name.
        return []
    on_host = [each for each in workspaces.values() if urlsplit(each.host).netloc == host]
    with_id = [each for each in on_host if workspace_id and each.workspace_id == workspace_id]
    return [each.name for each in with_id or on_host]
