"""Models: text embedding, canonicalization, training and ranking. Needs no database."""
