"""The calls of `workbench.baselines`."""

from judging.workflows.baselines import capturing, freezing, replaying


class Baselines:
    capture = staticmethod(capturing.capture)
    freeze = staticmethod(freezing.freeze)
    replay = staticmethod(replaying.replay)
