"""The table of kinds. A new protocol is one module, a row here, and its keys in settings/agents.py."""

from bot.agents.base import Agent
from bot.agents.coroutine_agent import CoroutineAgent, WaitForRateLimit
from bot.agents.durable import Durable
from bot.agents.genie.agent import Genie
from bot.agents.genie_one.agent import GenieOne
from bot.agents.responses import Responses
from bot.agents.serving import Serving
from bot.model import AgentConfig
from bot.timers import Timers

KINDS: dict[str, type[CoroutineAgent]] = {
    "genie": Genie,
    "genie-one": GenieOne,
    "durable": Durable,
    "responses": Responses,
    "serving": Serving,
}


def build(config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> Agent:
    """Make an agent. It awaits `wait_for_rate_limit()` before each request that asks a question."""
    return KINDS[config.kind](config, timers, wait_for_rate_limit)
