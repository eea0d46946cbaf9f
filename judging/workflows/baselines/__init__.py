"""Making the before-number: capturing a retriever's run, freezing it, and replaying it later."""

from judging.workflows.baselines.api import Baselines

__all__ = ["Baselines"]
