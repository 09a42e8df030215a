"""Verdicts on facts."""

from cekfa.api.base import GraphBase


class Reviewing(GraphBase):
    pass
