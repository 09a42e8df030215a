import pytest
from snapshots import EXAMPLE_FACTS, snapshot_of, trained

from cekfa.core.presets import load_settings
from cekfa.learn.text import Embedder


@pytest.fixture(scope="session")
def embedder():
    return Embedder()


@pytest.fixture(scope="session")
def example_snapshot(embedder):
    aliases = [["microsoft", "microsoft corporation"], ["apple", "apple inc"]]
    return snapshot_of(EXAMPLE_FACTS, embedder, aliases=aliases)


@pytest.fixture(scope="session")
def example_model(example_snapshot, embedder):
    return trained(example_snapshot, load_settings(), embedder)
