"""The bundled tracks and outlines. README.md in this directory gives their sources and licences."""

from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent
