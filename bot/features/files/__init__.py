"""Asking with a file: it is read into the question whole, or its asker is told why not and what to do."""

from bot.features.files.fetch import Fetcher
from bot.features.files.listeners import FileListeners
from bot.features.files.supply import FileSupplier
from bot.features.files.views import ASK_WITHOUT, CHOOSE_COLUMNS
from bot.features.files.wait import SHOW_CHOICE, FileWait
from bot.inbox.feature import Feature
from bot.inbox.replies import after_ack
from bot.services import Services


def build(s: Services) -> Feature:
    fetcher = Fetcher(s.slack, s.directory, s.access, s.allowance, s.settings.timers)
    wait = FileWait(s.database, s.workflows, s.audience, s.outbox)
    choices = FileListeners(s.database, s.clicked, s.dialogs, s.submitter, s.replies, wait)
    return Feature(
        material=FileSupplier(s.database, s.directory, fetcher).supply,
        clicks={ASK_WITHOUT: choices.on_ask_without, CHOOSE_COLUMNS: after_ack(choices.on_choose_columns)},
        dialogs={CHOOSE_COLUMNS: choices.on_columns_chosen},
        on_reply=choices.on_reply,
        help=["• Attach a CSV, a workbook, a PDF or a snippet to your question, such as a list of ids."],
        waits=[wait],
        jobs={SHOW_CHOICE: wait.show_choice},
    )
