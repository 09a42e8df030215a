"""Training and models."""

from cekfa.api.base import GraphBase


class Training(GraphBase):
    pass
