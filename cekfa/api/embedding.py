"""Embeddings and snapshots."""

from cekfa.api.base import GraphBase


class Embedding(GraphBase):
    pass
