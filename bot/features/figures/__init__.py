"""Figures: each one in a report is checked against its rows, and a doubtful one is pointed out."""

from bot.features.figures.checker import Checker
from bot.features.figures.inputs import InputReader
from bot.features.figures.sources_section import SourcesSection
from bot.features.figures.warning import Warnings
from bot.inbox.feature import Feature
from bot.services import Services


def build(s: Services) -> Feature:
    checker = Checker(s.database, InputReader(s.database, s.files))
    return Feature(
        remarks=Warnings(checker).remarks,
        sources_section=SourcesSection(s.database, checker, s.access, s.files).blocks,
        on_copy=checker.copy,
        help=[
            "• I point out figures that do not match their rows. No warning does not mean that all is right."
        ],
    )
