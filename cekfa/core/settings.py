"""Training settings, with their defaults. A preset is nothing but other values for these."""

from dataclasses import dataclass
from typing import Literal

from cekfa.core.phrases import Kind

DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

ScorerName = Literal["gated", "transe", "complex", "conve", "rotate", "pairre", "resnet"]
RerankerName = Literal["evidence", "cross-encoder", "none"]


@dataclass(frozen=True)
class Space:
    """One way to turn a phrase into a vector. Each phrase is embedded once in each space."""

    model: str
    template: str = "{}"
    token_mean: bool = False  # the mean of the words' last layer, in place of the model's sentence vector

    @property
    def name(self) -> str:
        if self == Space(self.model):
            return self.model
        return f"{self.model}|{'tokens' if self.token_mean else 'sentence'}|{self.template}"


@dataclass(frozen=True)
class Schedule:
    epochs: float = 10
    batch_size: int = 1024
    min_steps: int = 0  # a small graph gets smaller batches, so as to make this many steps
    learning_rate: float = 3e-3
    table_learning_rate: float = 2.5e-2  # for the vectors that belong to single phrases
    weight_decay: float = 0.01
    decay: Literal["linear", "plateau"] = "linear"  # plateau halves the rates when validation stalls
    warmup: float = 0.1  # the share of steps, under linear decay
    max_gradient_norm: float = 0  # 0 leaves gradients unclipped
    validate_every: int = 0  # epochs; 0 keeps the last weights, anything else the best
    patience: int = 0  # stop after this many validations with no gain; 0 never stops early


@dataclass(frozen=True)
class EncoderSettings:
    # "sentence" learns a map from the text model's vectors. "tokens" starts each phrase at the mean of its
    # tokens in `token_model`, whose width replaces `dimensions`. "random" reads no text.
    initialisation: Literal["sentence", "tokens", "random"] = "sentence"
    token_model: str = "google-bert/bert-base-uncased"
    dimensions: int = 128
    hidden: int = 256
    noun_averaging: bool = False  # eq. 7
    relation_neighbours: int = 0  # eq. 1 and 8; 0 switches relation canonicalization off
    relation_template: str = "{}"  # the text by which relation neighbours are found
    relation_table: bool = False  # a learned vector for each relation phrase
    inverse_relations: bool = True
    table_dropout: float = 0.4  # drops a phrase's learned vector whole, so that text alone works too
    text_dropout: float = 0.1  # on a relation's text vector
    dropout: float = 0.3  # inside the scorer
    negatives: int = 256  # random phrases for each batch; 0 takes them all (1-to-N)
    margin: float = 12
    adversarial_temperature: float = 1
    schedule: Schedule = Schedule(batch_size=512, min_steps=60, weight_decay=0.3)


@dataclass(frozen=True)
class EvidenceSettings:
    folds: int = 4  # slices of the facts that are each kept from one encoder, for the re-ranker to learn from
    candidates: int = 80
    similar_phrases: int = 8  # from each of: aliases, text neighbours, shared words
    hidden: int = 96
    schedule: Schedule = Schedule(epochs=6, batch_size=128, min_steps=100, learning_rate=4e-3)
    paraphrase_schedule: Schedule = Schedule(epochs=8, min_steps=40)


@dataclass(frozen=True)
class CrossEncoderSettings:
    model: str = "distilbert/distilbert-base-uncased"
    retrieval: Literal["sbert", "bm25", "none"] = "sbert"
    known_facts: int = 3  # M_triple
    negatives: int = 10  # M_neg
    candidates: int = 10  # K
    max_tokens: int = 128
    max_queries: int = 0  # train on a sample of this many; 0 takes them all
    schedule: Schedule = Schedule(
        epochs=5, batch_size=16, learning_rate=2e-5, max_gradient_norm=1, validate_every=1
    )


@dataclass(frozen=True)
class Settings:
    preset: str = "default"
    seed: int = 0
    text_model: str = DEFAULT_TEXT_MODEL
    scorer: ScorerName = "gated"
    reranker: RerankerName = "evidence"
    slices: int = 8  # a held-out slice is one in this many of the facts
    max_slice: int = 3000
    max_validation_queries: int = 8000
    update_passes: int = 3  # over each new fact, under `train --update`
    update_replay: int = 6  # old facts for each new one, so that little is forgotten
    encoder: EncoderSettings = EncoderSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    cross_encoder: CrossEncoderSettings = CrossEncoderSettings()

    @property
    def text_space(self) -> Space:
        return Space(self.text_model)

    @property
    def neighbour_space(self) -> Space:
        """Where relation phrases find their canonical neighbours."""
        return Space(self.text_model, self.encoder.relation_template)

    @property
    def key_space(self) -> Space | None:
        """Where the keys of known facts are embedded, if the re-ranker retrieves by them."""
        retrieves = self.reranker == "cross-encoder" and self.cross_encoder.retrieval == "sbert"
        return self.text_space if retrieves else None

    def initial_space(self, *, inverse: bool = False) -> Space:
        """Where the encoder reads a phrase, or the inverse of a relation phrase."""
        if self.encoder.initialisation != "tokens":
            return self.text_space
        template = "inverse of {}" if inverse and self.encoder.inverse_relations else "{}"
        return Space(self.encoder.token_model, template, token_mean=True)

    def spaces(self, kind: Kind) -> tuple[Space, ...]:
        """Every space in which a snapshot must hold the phrases of this kind."""
        spaces = [self.text_space, self.initial_space()]
        if kind == "relation":
            spaces.append(self.initial_space(inverse=True))
            if self.encoder.relation_neighbours:
                spaces.append(self.neighbour_space)
        return tuple(dict.fromkeys(spaces))
