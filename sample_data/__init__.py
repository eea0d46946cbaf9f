"""The sample: the help centre of Parcelwick, an invented shipping service, with queries, runs and labels."""

from pathlib import Path

FOLDER: Path = Path(__file__).parent
