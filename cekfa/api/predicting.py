"""Single predictions."""

from cekfa.api.base import GraphBase


class Predicting(GraphBase):
    pass
