"""A strict, scripted stand-in for a Databricks workspace, on loopback.

    databricks = FakeDatabricks()
    await databricks.start()
    settings = databricks.env()  # DATABRICKS_HOST, DATABRICKS_TOKEN, GENIE_AGENT_ID

    query = Query("Orders by region", {"region": "STRING", "orders": "BIGINT"}, [["West", 7]])
    chart, pause = Chart("Orders", query), Pause()
    databricks.script(
        "marker",  # plays for every question that contains this text
        Thought("Counting."), query, pause, chart, Answer(f"West had 7. {cite(query)}", query, chart),
    )
    ...
    await pause.reached()
    pause.release()
    [asked] = await databricks.until(lambda: databricks.asked("marker"))
    await databricks.stop()

The same scripts drive custom agents. Apps take OAuth tokens only, so use `env("m2m")` with them:

    app = await databricks.add_durable_app("agent-bricks-support", template="openai")  # .url, .restart()
    await databricks.add_responses_app("legacy", "long_running")
    databricks.add_endpoint("ka-1234-endpoint", "knowledge_assistant")
    databricks.script("refund", Approval("refund", {"order": 7}, approved=[Answer("Refunded.")]))

`script.py` describes every step, `records.py` what is recorded, and `faults.py` what can go wrong.
`warehouse.py` runs a query's SQL again.
A question with no script is answered from `samples.py`.
"""

from .accounts import Account
from .demo_agent import APPROVAL_QUESTION
from .records import Asked
from .samples import FOLLOW_UPS, SAMPLE_QUESTIONS
from .script import (
    Answer,
    Approval,
    Chart,
    Continue,
    Drop,
    Event,
    Fail,
    FileSearch,
    Item,
    Parallel,
    Pause,
    Query,
    Refuse,
    Rows,
    Silence,
    Sleep,
    Source,
    SubAgent,
    Thought,
    Tool,
    cite,
)
from .server import FakeDatabricks

__all__ = [
    "APPROVAL_QUESTION",
    "FOLLOW_UPS",
    "SAMPLE_QUESTIONS",
    "Account",
    "Answer",
    "Approval",
    "Asked",
    "Chart",
    "Continue",
    "Drop",
    "Event",
    "Fail",
    "FakeDatabricks",
    "FileSearch",
    "Item",
    "Parallel",
    "Pause",
    "Query",
    "Refuse",
    "Rows",
    "Silence",
    "Sleep",
    "Source",
    "SubAgent",
    "Thought",
    "Tool",
    "cite",
]
