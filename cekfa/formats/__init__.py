"""Reads the files that users bring and writes the ones they take away."""

from cekfa.formats.deliveries import deliver_triples, open_delivery
from cekfa.formats.files import FORMATS

__all__ = ["FORMATS", "deliver_triples", "open_delivery"]
