"""Give each run one state and a kind, and keep what waits for a person in a table of its own.

Unfinished runs are left with no workflow, so the bot queues them again when it starts.
"""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BATCH = 500
STOPPED = {"type": "stopped", "may_still_run": False}
# Most runs are finished, plain questions, and need nothing beyond what one statement does for all of them.
NEEDS_CARE = """state != 'done' OR moved OR cause IN ('approval', 'sign_in')
    OR request NOT LIKE '%"schedule_id"\\:null,"decides"\\:null,"approved"\\:false,"shares"\\:null%'"""


def upgrade() -> None:
    connection = op.get_bind()
    _add_tables_and_columns()
    op.execute("UPDATE gb_runs SET opened_in = place")
    op.execute("UPDATE gb_askers SET private = true WHERE private_place IS NOT NULL")
    op.execute(
        'INSERT INTO gb_participants (conversation, "user", agent) SELECT conversation, "user", min(agent) '
        'FROM gb_runs WHERE conversation IS NOT NULL GROUP BY conversation, "user"'
    )
    waits: dict[object, dict[str, Any]] = {}
    for run in _rows(connection, "gb_runs", "id", NEEDS_CARE):
        changes = _kind(run) | _state(connection, run)
        if _is_waiting(connection, run, changes):
            # Of a schedule's runs that wait for a sign-in, only the newest is asked.
            schedule = run["cause"] == "sign_in" and json.loads(run["request"])["schedule_id"]
            wait = {"run_id": run["id"], "name": run["cause"], "user": run["user"], "root": run["root"]}
            waits[("schedule", schedule) if schedule else run["id"]] = wait
        _update(connection, "gb_runs", {"id": run["id"]}, changes)
    for wait in waits.values():
        connection.execute(sa.table("gb_waits", *map(sa.column, wait)).insert(), wait)
    op.execute("UPDATE gb_runs SET report_ts = NULL WHERE report_ts = ''")
    for layout in _rows(connection, "gb_layouts", "run_id", "true"):
        key = {"run_id": layout["run_id"], "name": layout["name"]}
        _update(connection, "gb_layouts", key, {"content": _with_buttons(layout["content"])})
    for column in ("opener", "opened", "moved", "cause", "stop_by", "settler"):
        op.execute(f"ALTER TABLE gb_runs DROP COLUMN {column}")
    op.execute("ALTER TABLE gb_conversations DROP COLUMN paused_run")


def _add_tables_and_columns() -> None:
    for name, default in {"kind": "question", "details": "{}", "workflow": "none", "sql": "[]"}.items():
        op.add_column("gb_runs", sa.Column(name, sa.Text(), nullable=False, server_default=default))
    op.add_column("gb_runs", sa.Column("attempts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("gb_runs", sa.Column("opened_in", sa.Text()))
    op.add_column("gb_askers", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column(
        "gb_conversations", sa.Column("is_closed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("gb_signins", sa.Column("signed_in_at", sa.Double(), nullable=False, server_default="0"))
    op.create_table(
        "gb_waits",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("name", "user", "root")),
        sa.PrimaryKeyConstraint("run_id", name="gb_waits_pk"),
    )
    op.create_table(
        "gb_participants",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("conversation", "user", "agent")),
        sa.Column("address", sa.Text()),
        sa.PrimaryKeyConstraint("conversation", "user", name="gb_participants_pk"),
    )
    op.create_table(
        "gb_quoted",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "user", name="gb_quoted_pk"),
    )
    # Whom the runs so far quoted is not known, so erasing anyone drops their quotes.
    op.execute(
        "INSERT INTO gb_quoted SELECT id, '' FROM gb_runs "
        """WHERE prompt != question OR request NOT LIKE '%"about":""%'"""
    )
    for table, column in (("gb_waits", "user"), ("gb_waits", "root"), ("gb_participants", "user")):
        op.create_index(f"{table}_{column}_ix", table, [column])


def _kind(run: sa.RowMapping) -> dict[str, Any]:
    """The kind used to be told by which optional field of the request was set."""
    request, source = json.loads(run["request"]), run["source"]
    if request["shares"] is not None:
        shown = {"with_evidence": request["with_evidence"]}
        copy = {
            "original": request["shares"],
            "shared_by": request["shared_by"],
            "answered_at": run["answered_at"],
        }
        terms = json.loads(run["terms"] or '{"personal":true}') | shown | {"for_channel": True}
        return {"kind": "copy", "details": json.dumps(copy | shown), "terms": json.dumps(terms)}
    if request["decides"] is not None:
        decision = {"decides": request["decides"], "approved": request["approved"]}
        return {"kind": "decision", "details": json.dumps(decision)}
    if request["schedule_id"] is not None:
        later = "sign_in" if source.endswith(":signed-in") else "retry"
        started_by = {"schedule": "clock", "schedule-now": "run_now"}.get(source.partition(":")[0], later)
        return {
            "kind": "scheduled",
            "details": json.dumps({"schedule": request["schedule_id"], "started_by": started_by}),
        }
    return {}


def _state(connection: sa.Connection, run: sa.RowMapping) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if run["moved"]:
        progress = "SELECT * FROM gb_posts WHERE run_id = :id AND name = 'progress' AND channel != ''"
        request = json.loads(run["request"])
        place = connection.execute(sa.text(progress), {"id": run["id"]}).mappings().first() or request
        changes["opened_in"] = json.dumps({"channel": place["channel"], "thread_ts": place["thread_ts"]})
    is_unplaced_copy = json.loads(run["request"])["shares"] and not run["place"] and run["cause"] == "report"
    stopped = json.dumps(STOPPED | {"by": run["stop_by"]}, separators=(",", ":"))
    if run["state"] == "done":
        return changes
    if run["report_ts"] is not None:
        return changes | {"state": "delivered"}
    if is_unplaced_copy:
        return {"state": "queued", "outcome": None, "answered_at": None}
    if run["outcome"]:
        return changes | {"state": "answered"}
    if run["handle"] and run["place"] and run["started_at"]:
        return changes | (
            {"state": "stopping", "outcome": stopped} if run["stop_by"] else {"state": "asking"}
        )
    if run["stop_by"]:
        return changes | {"state": "answered", "outcome": stopped, "answered_at": run["created_at"]}
    if run["place"] and run["question"] is None:  # It was edited while it waited.
        changes["edited_text"] = json.dumps(json.loads(run["request"])["text"])
    return changes | {"state": "opened" if run["place"] else "queued", "started_at": None}


def _is_waiting(connection: sa.Connection, run: sa.RowMapping, changes: dict[str, Any]) -> bool:
    """Tell whether a run waits for its asker. If it has had its decision, add that to the changes."""

    def request_of(suffix: str) -> str | None:
        find = sa.text("SELECT request FROM gb_runs WHERE source = :source")
        request: str | None = connection.scalar(find, {"source": f"{run['id']}:{suffix}"})
        return request

    if run["cause"] != "approval":
        return bool(run["cause"] == "sign_in" and not request_of("signed-in"))
    paused_at = sa.text("SELECT paused_run FROM gb_conversations WHERE id = :id")
    decision = request_of("decision")
    if not decision and connection.scalar(paused_at, {"id": run["conversation"]}) == run["id"]:
        return True
    approved = json.loads(decision)["approved"] if decision else False  # Or a later message rejected it.
    changes["outcome"] = json.dumps(json.loads(run["outcome"]) | {"approved": approved})
    return False


def _with_buttons(content: str) -> str:
    """A report's frame now lists its buttons, where it had a flag for each."""
    draft = json.loads(content)
    frame = draft["frame"]
    shown = {"Sources": frame["has_sources"], "Export": frame["has_sources"]}
    shown |= {"Share": frame.pop("can_share"), "Schedule": frame.pop("can_schedule")}
    frame["has_votes"] = True
    frame["buttons"] = [
        {"label": label, "action": label.lower(), "needs_rows": label == "Export"}
        for label in shown
        if shown[label]
    ]
    return json.dumps(draft, ensure_ascii=False, separators=(",", ":"))


def _rows(connection: sa.Connection, table: str, key: str, condition: str) -> Iterator[sa.RowMapping]:
    """Read the rows that meet a condition in the order of a key, a batch at a time."""
    keys = connection.scalars(
        sa.text(f"SELECT DISTINCT {key} FROM {table} WHERE {condition} ORDER BY {key}")
    ).all()
    batch = sa.text(f"SELECT * FROM {table} WHERE {key} IN :keys ORDER BY {key}")
    batch = batch.bindparams(sa.bindparam("keys", expanding=True))
    for start in range(0, len(keys), BATCH):
        yield from connection.execute(batch, {"keys": keys[start : start + BATCH]}).mappings().all()


def _update(connection: sa.Connection, table: str, key: dict[str, Any], values: dict[str, Any]) -> None:
    if values:
        found = (sa.column(name) == value for name, value in key.items())
        connection.execute(sa.table(table, *map(sa.column, values)).update().where(*found).values(values))
