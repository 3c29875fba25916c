"""Files that lie beside the package in a checkout, and inside it in a wheel."""

from pathlib import Path
from typing import Literal


def find(name: Literal["manifest.yml", "migrations"]) -> Path:
    package = Path(__file__).resolve().parent
    return package / name if (package / name).exists() else package.parent / name
