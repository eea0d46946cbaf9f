"""An invented shop for kitchen and home goods."""

from pathlib import Path

FOLDER = Path(__file__).parent
