"""Making the before-number: capturing the run of an engine or a retriever, freezing it, and replaying it later."""

from judging.capture.api import Baselines

__all__ = ["Baselines"]
