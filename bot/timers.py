"""Every wait and interval, in seconds, so that a test or a benchmark can shorten it."""

from pydantic import BaseModel, ConfigDict


class Timers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Databricks and its agents
    databricks_timeout: float = 60

    # Slack
    slack_timeout: float = 30
    progress_interval: float = 3  # Slack advises no more than one edit of a plan every 3 s.
    edit_spacing: float = 1.2  # chat.update allows about 50 calls a minute for the whole workspace.

    # Runs
    tick: float = 1  # How often a replica looks for Stop clicks that reached another.
    heartbeat: float = 4
    replica_expiry: float = 20
    sweep: float = 5
    clean_up: float = 3600
    database_retry: float = 1
    follow_up_offer: float = 600  # A top-level DM this soon after an answer may be meant as a follow-up.
    sign_in_link: float = 600
