"""Reading and checking what was entered for a schedule, whether it is new or edited."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from bot.agents.catalog import Agents
from bot.features.schedules.dialog_view import field_names
from bot.features.schedules.store import Schedule, ScheduledQuestion
from bot.inbox import options
from bot.inbox.payloads import Refused
from bot.model import MAX_QUESTION_CHARS
from bot.recurring.form import RepeatForm
from bot.render.blocks import escape
from bot.slack.text import decode

NO_QUESTION = f"Type a question, of at most {MAX_QUESTION_CHARS:,} characters."


@dataclass(frozen=True, slots=True)
class Entry:
    field: str
    question: ScheduledQuestion
    is_private: bool  # Its words asked for a private answer.


@dataclass(frozen=True)
class Entries:
    agents: Agents
    form: RepeatForm

    def read(self, values: Mapping[str, Any], agents: Sequence[str]) -> tuple[list[Entry], dict[str, str]]:
        """Give the questions, and what is wrong with any field. `agents` serve where no menu was shown."""
        found, errors = [], {}
        for index, agent in enumerate(agents):
            field, agent_field = field_names(index)
            if not (text := (values.get(field) or "").strip()):
                continue
            try:
                typed = options.parse(escape(text), self.agents)
                if not 0 < len(decode(typed.text)) <= MAX_QUESTION_CHARS:
                    raise Refused(NO_QUESTION)
            except Refused as refusal:
                errors[field] = str(refusal)
                continue
            words = (options.QUICK if typed.quick else "") + decode(typed.text)
            question = ScheduledQuestion(words, typed.agent or values.get(agent_field) or agent)
            found.append(Entry(field, question, typed.private))
        return found, errors if found or errors else {field_names(0)[0]: NO_QUESTION}

    async def why_in_dm(self, schedule: Schedule) -> str | None:
        """Say why a schedule for a channel would be answered in the DM today, wholly or in part."""
        if schedule.private:
            return None
        reasons = {agent: await self.form.why_in_dm(schedule.channel, agent) for agent in schedule.agents}
        why, agents = next(filter(None, reasons.values()), None), [name for name in reasons if reasons[name]]
        return (
            f"{why} (this holds only for {', '.join(agents)})" if why and not all(reasons.values()) else why
        )


def own(schedule: Schedule | None, user: str) -> Schedule:
    if schedule is None or schedule.user != user:
        raise Refused("I cannot find that schedule. It may have been deleted.")
    return schedule


def audit_details(schedule: Schedule) -> dict[str, Any]:
    first, *more = schedule.questions
    details = {"when": schedule.cadence.label, "question": first.text, "agent": first.agent}
    return details | {"private": schedule.private} | ({"more": list(map(asdict, more))} if more else {})
