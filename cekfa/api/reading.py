"""Reading a graph."""

from cekfa.api.base import GraphBase


class Reading(GraphBase):
    pass
