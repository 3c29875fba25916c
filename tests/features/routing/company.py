"""A company with several agents."""

import json

from bot.sandbox.databricks import Answer
from tests.helpers.questions import CLOSING, regions

WHICH = "Which agent should answer this?"
AGENTS = {
    "sales": "Orders, revenue and discounts by region.",
    "support": "Customer tickets, backlog and response times.",
    "logistics": "Shipments, carriers and parcels.",
    "finance": "Budgets, ledger and cash flow.",
    "payroll": "Salaries, bonuses and pensions.",
}


class Company:
    """Five agents, of which payroll is for the insiders alone, and a sixth that only Databricks describes."""

    def __init__(self, world):
        self.world, self.insiders = world, [world.person("Insider") for _ in range(6)]
        self.ids = {name: world.databricks.add_agent(name).id for name in AGENTS}
        self.ids["depot"] = world.databricks.add_agent("Depot", "Forklifts and pallets.").id

    def config(self, default="auto"):
        tables = [f'default_agent = "{default}"']
        for name, id in self.ids.items():
            tables += [
                f'[agents.{name}]\nkind = "genie"\nid = "{id}"\ndescription = "{AGENTS.get(name, "")}"'
            ]
            tables += [f"allow = {json.dumps([each.id for each in self.insiders])}"] * (name == "payroll")
        return "\n".join(tables)

    def question(self, words, *steps):
        return f"{words} {self.world.script(*(steps or [regions(), Answer('It was fine.')]))}"

    def went_to(self, question):
        """List the agents that were asked a question, in order."""
        word, names = question.split()[-1], {id: name for name, id in self.ids.items()}
        asked = self.world.databricks.asked(word)
        return [names[each.agent] for each in asked if word in each.text.rpartition("\n\n")[2]]

    async def report(self, person, where, agent):
        report = await self.world.sees(person, where, f"{CLOSING} by {agent}")
        await self.world.settled(report)
        return report
