"""What clients may send, and how much of it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from cekfa.core.models import DEFAULT_TOP, MAX_TOP
from cekfa.core.phrases import MAX_PHRASE_LENGTH

MAX_ROWS = 1000
MAX_ITEMS = 100

Phrase = Annotated[str, Field(min_length=1, max_length=MAX_PHRASE_LENGTH)]
Top = Annotated[int, Field(ge=1, le=MAX_TOP, description="How many to return.")]
Relations = Annotated[bool, Field(description="Relation phrases, rather than noun phrases.")]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class PredictBody(_Body):
    """Give a head to rank tails, or a tail to rank heads."""

    head: Phrase | None = None
    relation: Phrase
    tail: Phrase | None = None
    top: Top = DEFAULT_TOP
    save: bool = Field(True, description="Store the answers in cekfa.predicted_facts.")


class SimilarBody(_Body):
    phrase: Phrase
    relations: Relations = False
    top: Top = DEFAULT_TOP


class ReviewBody(_Body):
    head: Phrase
    relation: Phrase
    tail: Phrase


class SeparateBody(_Body):
    phrases: list[Phrase] = Field(min_length=1, max_length=MAX_ITEMS)
    relations: Relations = False
    undo: bool = Field(False, description="Take this correction back.")


class MergeBody(SeparateBody):
    phrases: list[Phrase] = Field(min_length=2, max_length=MAX_ITEMS)
