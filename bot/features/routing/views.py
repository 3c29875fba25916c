"""The buttons that name agents, and the dialog that lists them. No I/O."""

from collections.abc import Sequence

from bot.model import AgentConfig, Button
from bot.render import forms
from bot.render.blocks import Block, Message, actions, button, context, escape, modal, plain, section, shorten

ASK_AGENT = "ask_agent"  # Its value is "<run>:<agent>".
ANOTHER_AGENT = "another_agent"
MAX_OFFERED = 3

WHICH = "Which agent should answer this?"
ANOTHER = "Ask another agent"


def ask_instead(name: str) -> Button:
    return Button(f"Ask {name} instead", ASK_AGENT, detail=name)


def choices(lead: str, run_id: int, ranked: Sequence[AgentConfig], question: str = "") -> Message:
    """Offer the best few agents. `question` is for a message that does not stand right under it."""
    offered = ranked[:MAX_OFFERED]
    buttons = [
        button(each.name, f"{ASK_AGENT}:{position}", f"{run_id}:{each.name}")
        for position, each in enumerate(offered)
    ]
    if len(ranked) > MAX_OFFERED:
        buttons.append(button("Another agent…", ANOTHER_AGENT, run_id))
    blocks = [
        section(plain(lead)),
        *([section(plain(f"“{shorten(question, 500)}”"))] if question else []),
        *(context(plain(_label(each), 200)) for each in offered),
        actions(*buttons),
    ]
    return Message(escape(f"{lead} {', '.join(each.name for each in offered)}"), tuple(blocks))


def dialog(run_id: int, ranked: Sequence[AgentConfig]) -> Block:
    hint = "The likeliest come first. Your question is asked again, as it was."
    if len(ranked) > forms.MAX_OPTIONS:
        hint += " For one that is not listed, reply “ask the NAME agent instead” in the thread."
    menu = forms.choice({each.name: _label(each) for each in ranked}, ranked[0].name)
    blocks = [forms.field("agent", "Agent", menu, hint=hint)]
    return modal(ANOTHER, blocks, callback=ANOTHER_AGENT, submit="Ask", state=str(run_id))


def _label(config: AgentConfig) -> str:
    return f"{config.name}: {config.description}" if config.description else config.name
