"""Loading triples."""

from cekfa.api.base import GraphBase


class Ingesting(GraphBase):
    pass
