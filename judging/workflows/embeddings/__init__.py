"""Embeddings as input. Each call takes arrays or paths, and needs no workspace."""

from judging.workflows.embeddings import auditing, calibrating, fixing, searching


class Embeddings:
    search = staticmethod(searching.search)
    convert = staticmethod(searching.convert)
    audit = staticmethod(auditing.audit)
    fix = staticmethod(fixing.fix)
    calibrate = staticmethod(calibrating.calibrate)
