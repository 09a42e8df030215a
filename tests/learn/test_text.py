import numpy as np
from sentence_transformers import SentenceTransformer

from cekfa.core.settings import DEFAULT_TEXT_MODEL, Space

TEXTS = [
    "bill gates",
    "Was Founded By",
    "São Paulo",
    "東京タワー",
    "a [SEP] b [MASK]",
    "🙂 & <b>",
    "\u200b",
    "word " * 400,
]


def test_the_default_text_model_gives_the_vectors_that_sentence_transformers_gives(embedder):
    expected = SentenceTransformer(DEFAULT_TEXT_MODEL, device="cpu").encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(embedder.embed(Space(DEFAULT_TEXT_MODEL), TEXTS), expected, atol=3e-4)
