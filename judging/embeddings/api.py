"""The calls of `workbench.embeddings`."""

from judging.embeddings import auditing, calibrating, fixing, searching


class Embeddings:
    search = staticmethod(searching.search)
    convert = staticmethod(searching.convert)
    audit = staticmethod(auditing.audit)
    fix = staticmethod(fixing.fix)
    calibrate = staticmethod(calibrating.calibrate)
