"""The parts of the Gate page."""
