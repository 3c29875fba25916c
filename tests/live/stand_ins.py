"""The two stand-ins, set up for the contract suite."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import yaml

from bot import manifest
from bot.sandbox.databricks import Answer, Chart, FakeDatabricks, Query, Sleep, cite
from bot.sandbox.slack import FakeSlack
from tests.live.genie import QUESTION, TO_BE_CANCELLED


@asynccontextmanager
async def start(*, rate_limits=True):
    async with (
        FakeSlack(yaml.safe_load(manifest.text()), rate_limits=rate_limits) as slack,
        FakeDatabricks(pace=0.1) as databricks,
    ):
        query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 7], [None, 9]])
        chart = Chart("Orders by region", query)
        databricks.script(QUESTION, query, chart, Answer(f"Sixteen. {cite(query)}", chart))
        databricks.script(TO_BE_CANCELLED, *[Sleep(0.05)] * 400, Answer("Too late."))
        env = slack.env() | databricks.env("m2m") | {"GENIEBOT_ALLOW": "everyone"}
        yield SimpleNamespace(slack=slack, databricks=databricks, channel=slack.add_channel("trial"), env=env)
