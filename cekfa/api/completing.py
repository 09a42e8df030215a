"""Predictions in bulk."""

from cekfa.api.base import GraphBase


class Completing(GraphBase):
    pass
