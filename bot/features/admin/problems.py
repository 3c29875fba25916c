"""What admins and owners see, on the Home tab, of the failures that someone must act on."""

import time

from bot.render.blocks import Block, escape, mrkdwn, section, shorten
from bot.render.document import counted
from bot.render.home import Home, moment
from bot.store import problems
from bot.store.database import Database
from bot.store.problems import Problem

TITLE = "Needs attention (admins and owners)"
PAGE_SIZE = 3
MAX_ADVICE_CHARS = 500  # Even if every character is escaped, this fits in a section.


async def home_section(database: Database, home: Home) -> list[Block]:
    if not home.oversees_any:
        return []
    skip = home.skip("problems", PAGE_SIZE)
    found = await database.read(problems.latest, time.time(), home.overseen, skip=skip, limit=PAGE_SIZE + 1)
    if not found and not skip:
        return []
    items = [[_problem(each, home)] for each in found]
    return home.paged(TITLE, "problems", PAGE_SIZE, items)


def _problem(problem: Problem, home: Home) -> Block:
    lines = [
        f"*{escape(home.label(problem.agent))}*: {escape(problem.cause.replace('_', ' '))}",
        escape(shorten(problem.advice, MAX_ADVICE_CHARS)),
        f"{counted(problem.total, 'time')}, last on {moment(problem.at, home.zone)} · Run {problem.run_id}",
    ]
    return section(mrkdwn("\n".join(lines)))
