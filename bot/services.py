"""The services that a feature can be built from. Only a feature's `build` sees them all."""

from dataclasses import dataclass

from bot.access.controls import Controls
from bot.access.discovery import AgentDiscovery
from bot.access.identity import Identities
from bot.access.owners import Owners
from bot.access.rules import Access
from bot.access.signin import SignIns
from bot.agents.catalog import Agents
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs
from bot.inbox.feature import Feature
from bot.inbox.home_tab import HomeTab
from bot.inbox.offered import OfferedMessages
from bot.inbox.replies import Replies
from bot.memory import Allowance
from bot.outbox.outbox import Outbox
from bot.runs.audience import Audience
from bot.runs.evidence import Evidence
from bot.runs.kinds import Registry
from bot.runs.messenger import Messenger
from bot.runs.placement import Placement
from bot.runs.question import QuestionSteps
from bot.runs.result_files import ResultFiles
from bot.runs.sql_runner import SqlRunner
from bot.runs.stop import Stopper
from bot.runs.submit import Submitter
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.names import Names
from bot.store.database import Database
from bot.tasks import Tasks


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    tasks: Tasks
    allowance: Allowance
    # Slack
    slack: Slack
    directory: Directory
    names: Names
    outbox: Outbox
    messenger: Messenger
    # Access and agents
    controls: Controls
    access: Access
    owners: Owners
    sign_ins: SignIns | None  # None unless each person asks as themselves.
    identities: Identities
    agents: Agents
    discovery: AgentDiscovery
    # Runs
    workflows: Workflows
    registry: Registry
    submitter: Submitter
    stopper: Stopper
    audience: Audience
    placement: Placement
    evidence: Evidence
    files: ResultFiles
    question_steps: QuestionSteps
    sql_runner: SqlRunner
    # Listening
    clicked: ClickedRuns
    offered: OfferedMessages
    dialogs: Dialogs
    replies: Replies
    home_tab: HomeTab
    features: list[Feature]  # Complete once every feature has been built.
