"""Every wait and interval, in seconds, so that a test or a benchmark can shorten it."""

from pydantic import BaseModel, ConfigDict


class Timers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Databricks and its agents
    databricks_timeout: float = 60
    databricks_retry: float = 1  # The first pause after a fault. Pauses double, with jitter.
    databricks_retry_max: float = 30
    databricks_busy_limit: float = 600  # How long a question waits out 429 and 409.
    databricks_outage_limit: float = 1800
    agent_poll: float = 1  # The first pause between two looks at a turn's status.
    agent_poll_max: float = 10
    chat_poll_max: float = 3  # Chat mode answers in about 15 s, and has no stream to say when.
    stream_silence: float = 300  # A stream that can be recovered is given up after this much quiet.
    stream_limit: float = 1500  # Genie ends a stream at 30 minutes, so a later error may be only that.
    turn_reread: float = 30  # While a turn's status is polled, its steps are read this often.
    agent_silence: float = 900  # The same for a request whose answer would be lost with it.
    sql_poll: float = 0.08  # The first pause between two looks at stored SQL that is running.
    sql_poll_max: float = 2
    sql_outage_limit: float = 60  # Short, as stored SQL that waits holds one of a few places.
    sql_limit: float = 600  # Then it is cancelled.
    discovery: float = 300  # Between two listings of an identity's Genie agents.
    discovery_interest: float = (
        3600  # A person's agents are listed for this long after they last used the bot.
    )
    sign_in_listing: float = 10  # How long the page after a sign-in waits for the first listing.

    # Slack
    slack_timeout: float = 30
    progress_interval: float = 3  # Slack advises no more than one edit of a plan every 3 s.
    edit_spacing: float = 1.2  # chat.update allows about 50 calls a minute for the whole workspace.
    post_spacing: float = 1  # After a short burst, a channel takes one message a second.
    slack_retry: float = 0.5  # The first wait in an outage. It doubles, up to twenty times this.
    slack_patience: float = 15  # How long a look-up or a private notice may take, all waits included.
    slack_minute: float = 60  # The window of Slack's rate limits. With 0, only a 429 makes a call wait.
    quick_listing: float = 0.3  # How long look-ups wait for a listing that would make them needless.
    audience_wait: float = 0.5  # How long a question waits to learn who can read its channel.
    directory_refresh: float = 300  # An older look-up is still used, and made again in the background.
    directory_expiry: float = 3600
    admins_refresh: float = 21_600  # Finding the workspace's admins takes a listing of all its members.
    channel_recheck: float = 60  # A question has its channel looked up again, if the last look is older.
    read_back: float = 1  # Time for a post whose reply was lost to show in its thread.
    image_retry: float = 0.25  # Between two looks at whether an uploaded image is usable yet.
    chart_wait: float = 3  # How long a report waits for all its charts. A later one follows it.
    remark_wait: float = 0.5  # The same for a remark on it, such as a warning about its figures.
    refusal_memory: float = 3600  # How long something that the workspace refused is left untried.
    socket_ping: float = 5  # Also the pause between attempts to reconnect.

    # Runs
    tick: float = 1  # How often a replica looks for Stop clicks that reached another.
    heartbeat: float = 4
    replica_expiry: float = 20
    sweep: float = 5
    crash_trial: float = 30  # How long a resumed run is watched for killing the process.
    backlog_turn: float = 10  # How long a run that is being delivered or finished can keep another waiting.
    forget_patience: float = 20  # How long `geniebot forget` waits for a running bot to end a person's runs.
    double_click: float = 2  # A second press of a button this soon after the first is taken for a slip.
    click_patience: float = 2  # How long a click's ack waits for what it changes to be stored.
    relearn: float = 60  # Between two readings of which agents people have chosen for their questions.
    clean_up: float = 3600
    database_retry: float = 1
    lakebase_token_reuse: float = 30  # Connections that open together share one token.
    row_poll: float = 0.05  # The first wait for another task or replica to change a row.
    optional_look_up: float = 3  # For names and quotes, which a question can do without.
    dialog_answer: float = 1.5  # Slack waits 3 s for the answer to a dialog.
    still_looking: float = 10  # After this, a notice for an asker is a DM, not an ephemeral message.
    stop_grace: float = 3  # How long Stop waits for the ids that cancelling needs.
    status_renewal: float = 1500  # Slack's "processing" status lapses after an hour.
    fetch_anyway: float = 5  # How long results go unfetched while Slack is slow to take their report.
    evidence_timeout: float = 300  # For one chart, or one chunk of a result.
    rows_outage_limit: float = 900  # How long a result is retried before its preview is stored instead.
    file_download: float = 60  # For one attached file.
    file_read: float = 10  # Processor time for reading one. On a busy machine it may take three times this.
    probe: float = 2
    shut_down: float = 2
    follow_up_offer: float = 600  # A top-level DM this soon after an answer may be meant as a follow-up.
    schedule_tick: float = 60  # How often due schedules are looked for: whole seconds, up to a minute.
    digest_wait: float = 600  # How long a schedule's first answer waits for its others.
    look_spacing: float = 0.15  # Between the starts of two watches that are due together.
    sign_in_link: float = 600
    sign_in_wait: float = 86_400  # An older question is not asked after a sign-in, unless it is scheduled.
    access_patience: float = 1800  # For a check on access that a finished answer or a schedule hangs on.
