"""Clusters of phrases."""

from cekfa.api.base import GraphBase


class Clustering(GraphBase):
    pass
