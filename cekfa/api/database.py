"""Looking after the database."""

from cekfa.api.base import GraphBase


class Administering(GraphBase):
    pass
