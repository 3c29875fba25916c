"""The one list of features, and the wiring of the services that they are built from."""

from collections.abc import Callable
from importlib import import_module

from bot.access.controls import Controls
from bot.access.discovery import AgentDiscovery
from bot.access.identity import Identities
from bot.access.owners import Owners
from bot.access.rules import Access, allow_lists_of
from bot.access.signin import SignIns
from bot.agents import kinds
from bot.agents.catalog import Agents
from bot.databricks.client import Databricks
from bot.databricks.workspaces import Workspaces
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs
from bot.inbox.feature import Feature
from bot.inbox.home_tab import HomeTab
from bot.inbox.offered import OfferedMessages
from bot.inbox.replies import Replies
from bot.memory import Allowance
from bot.outbox.outbox import Outbox
from bot.process import Process
from bot.runs.ask import Asker
from bot.runs.attachments import Attachments
from bot.runs.audience import Audience
from bot.runs.backlog import Backlog
from bot.runs.charts import Charts
from bot.runs.choice import AgentChoice
from bot.runs.compose import Composer
from bot.runs.context import ThreadContext
from bot.runs.deliver import Delivery
from bot.runs.evidence import Evidence
from bot.runs.finish import Finisher
from bot.runs.kinds import Registry
from bot.runs.life_cycle import LifeCycle
from bot.runs.links import Links
from bot.runs.live import LiveRuns
from bot.runs.messenger import Messenger
from bot.runs.open import Opener
from bot.runs.pace import Pace
from bot.runs.placement import Placement
from bot.runs.progress import Progress
from bot.runs.question import QuestionSteps
from bot.runs.replicas import FencedDatabase, Replica, SharedReplica
from bot.runs.result_files import ResultFiles
from bot.runs.rights import Rights
from bot.runs.sql_runner import SqlRunner
from bot.runs.stop import Stopper
from bot.runs.submit import Submitter
from bot.runs.trials import Trials
from bot.runs.upkeep import Upkeep
from bot.runs.workflows import Workflows
from bot.services import Services
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.names import Names
from bot.store import workspaces as workspace_keys
from bot.store.database import Database
from bot.store.opening import open_database
from bot.tasks import Tasks

# Folders of `features/`. Their buttons, Home sections and lines of help appear in this order.
FEATURES = (
    "asking",
    "approvals",
    "files",
    "figures",
    "sources",
    "refresh",
    "sharing",
    "routing",
    "signin",
    "home",
    "schedules",
    "watches",
    "review",
    "admin",
    "feedback",
)


def load_features() -> list[Callable[[Services], Feature]]:
    """Import the features, which also declares their tables, and give the `build` of each."""
    return [import_module(f"bot.features.{name}").build for name in FEATURES]


async def assemble(settings: Settings) -> Process:
    timers, tasks, registry = settings.timers, Tasks(), Registry()
    database, replica = await _open_storage(settings)
    workspaces = Workspaces(settings, await database.write(workspace_keys.register, settings.workspaces))
    every_key = await database.read(workspace_keys.every_key)

    slack = Slack(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, timers)
    directory = Directory(slack, timers, database)
    names = Names(directory, timers)
    outbox = Outbox(slack, directory, database, timers)
    messenger = Messenger(slack, directory, outbox, timers)

    controls = Controls(database, directory)
    sign_ins = SignIns(settings, database, workspaces, directory) if settings.personal else None
    paces = {key: Pace(settings.questions_per_minute, replica) for key in every_key}
    agents = Agents(
        settings, workspaces, lambda config: kinds.build(config, timers, paces[config.workspace_key])
    )
    identities = Identities(settings, agents, sign_ins)
    access = Access(settings, agents, directory, controls)
    owners = Owners(agents, access, directory, settings.admins)

    live: LiveRuns = {}
    workflows = Workflows(database, replica.id, every_key, agents.workspace_key)
    submitter = Submitter(database, workflows, registry, controls, agents, replica, settings)
    stopper = Stopper(database, workflows, registry, live, timers)
    audience = Audience(database, slack, registry, timers)
    rights = Rights(access, slack, directory, outbox, timers)
    placement = Placement(database, outbox, messenger, audience, registry, tasks, timers)
    choice = AgentChoice(database, rights, registry, agents, identities)
    opener = Opener(database, directory, names, rights, choice, placement, settings)
    progress = Progress(
        database, workflows, outbox, audience, stopper, registry, agents, replica, live, tasks, settings
    )
    allowance = Allowance()
    evidence, files = Evidence(database, agents, identities, timers), ResultFiles(database, allowance)
    links = Links(access, directory, slack)
    context = ThreadContext(database, access, slack, directory, names, links, registry, timers)
    composer = Composer(database, context, access, names, registry)
    asker = Asker(
        database,
        agents,
        identities,
        composer,
        progress,
        evidence,
        registry,
        replica,
        live,
        tasks,
        settings,
    )
    charts = Charts(outbox, audience, evidence, files, tasks, timers)
    attachments = Attachments(outbox, audience, placement, charts, evidence, files, registry, tasks, timers)
    delivery = Delivery(
        database, directory, outbox, audience, placement, charts, attachments, registry, agents, settings
    )
    finisher = Finisher(database, progress, attachments, registry)
    trials = Trials(database, tasks, timers)
    life_cycle = LifeCycle(
        database,
        workflows,
        registry,
        progress,
        delivery,
        finisher,
        trials,
        replica,
        agents,
        settings,
        to_deliver=Backlog(timers.backlog_turn),
        to_finish=Backlog(timers.backlog_turn),
    )

    features: list[Feature] = []
    dialogs = Dialogs(slack)
    services = Services(
        settings=settings,
        database=database,
        tasks=tasks,
        allowance=allowance,
        slack=slack,
        directory=directory,
        names=names,
        outbox=outbox,
        messenger=messenger,
        controls=controls,
        access=access,
        owners=owners,
        sign_ins=sign_ins,
        identities=identities,
        agents=agents,
        discovery=AgentDiscovery(settings, database, agents, identities, controls, tasks),
        workflows=workflows,
        registry=registry,
        submitter=submitter,
        stopper=stopper,
        audience=audience,
        placement=placement,
        evidence=evidence,
        files=files,
        question_steps=QuestionSteps(opener, asker, rights, access, messenger),
        sql_runner=SqlRunner(
            database, agents, identities, names, evidence, progress, registry, live, settings
        ),
        clicked=ClickedRuns(database, access, features, settings.retention_days),
        offered=OfferedMessages(database, slack, directory, access, agents),
        dialogs=dialogs,
        replies=Replies(outbox, messenger, dialogs, tasks),
        home_tab=HomeTab(features, slack, directory, access, owners, controls),
        features=features,
    )
    for build in load_features():
        features.append(feature := build(services))
        registry.add(feature)
    return Process(
        services, life_cycle, Upkeep(database, workflows, submitter, replica, outbox, tasks, settings), live
    )


async def _open_storage(settings: Settings) -> tuple[Database, Replica]:
    password, retry_after = None, settings.timers.database_retry
    if settings.lakebase_endpoint:
        from bot.access.lakebase import passwords

        host, workspace_id = settings.databricks_host, settings.databricks_workspace_id
        password = await passwords(settings, Databricks(host, settings.timers, workspace_id=workspace_id))
    allow_lists = {name: allow_lists_of(settings, config) for name, config in settings.agents.items()}
    database = await open_database(
        settings.database_url, password, retry_after=retry_after, allow_lists=allow_lists
    )
    if database.is_sqlite:
        return database, Replica()
    # Heartbeats keep the unfenced database, whose threads no burst of work can fill.
    replica = SharedReplica(database, settings.timers)
    return FencedDatabase(database.engine, replica, retry_after=retry_after), replica
