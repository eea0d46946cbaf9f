"""Keeping a workspace safe: backup, restore and check. All three work while the app is open."""

from judging.upkeep.api import Backup, Checked, Upkeep
from judging.upkeep.restoring import Restored

__all__ = ["Backup", "Checked", "Restored", "Upkeep"]
