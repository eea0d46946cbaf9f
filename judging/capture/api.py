"""The calls of `workbench.baselines`."""

from judging.capture import capturing, freezing, replaying, trying


class Baselines:
    capture = staticmethod(capturing.capture)
    capture_runs = staticmethod(capturing.capture_runs)
    engines = staticmethod(trying.engines)
    try_query = staticmethod(trying.try_query)
    engine_file = staticmethod(trying.engine_file)
    address_settings = staticmethod(trying.address_settings)
    freeze = staticmethod(freezing.freeze)
    replay = staticmethod(replaying.replay)
