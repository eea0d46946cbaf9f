"""The charts and lists that only HTML can show, for the report's file and the Results page alike."""

from pathlib import Path

FOLDER = Path(__file__).parent
PARTS, RACE_PARTS = FOLDER / "parts.html", FOLDER / "race.html"
