"""Sources, Download and Export: a report's evidence, from the stored copy."""

from bot.features.sources.export import Exporter
from bot.features.sources.listeners import EXPORT, SOURCES, SourceButtons, add_buttons
from bot.features.sources.view import DOWNLOAD, ROWS, TURN_PAGE
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.model import Report
from bot.services import Services


def build(s: Services) -> Feature:
    buttons = SourceButtons(
        s.database, s.clicked, s.dialogs, s.directory, s.workflows, s.files, s.features, s.agents, s.settings
    )
    exporter = Exporter(
        s.database, s.files, s.outbox, s.messenger, s.slack, s.registry, s.features, s.settings.timers
    )
    return Feature(
        clicks={
            SOURCES: after_ack(buttons.on_sources),
            TURN_PAGE: after_ack(buttons.on_sources),
            ROWS: after_ack(buttons.on_rows),
            DOWNLOAD: buttons.on_export,
            EXPORT: buttons.on_export,
        },
        reply_words={EXPORT: lambda run: isinstance(run.outcome, Report)},
        frame=add_buttons,
        help=[
            "• *Sources* under a report shows the SQL and rows behind each figure. *Export* gives a workbook."
        ],
        jobs={"export": exporter.export},
    )
