"""Making the before-number: capturing a retriever's run, freezing it, and replaying it later."""

from judging.workflows.baselines import capturing, freezing, replaying


class Baselines:
    capture = staticmethod(capturing.capture)
    freeze = staticmethod(freezing.freeze)
    replay = staticmethod(replaying.replay)
