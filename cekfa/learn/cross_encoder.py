"""The paper's re-ranker (eq. 13 to 15): a language model reads a candidate fact beside known ones."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from cekfa.core.settings import CrossEncoderSettings
from cekfa.learn.devices import mixed_precision
from cekfa.learn.known import Batch
from cekfa.learn.pretrained import load_transformer

Pair = tuple[str, str]  # a candidate fact, and the known facts

_PAIRS_AT_ONCE = 32


class CrossEncoder(nn.Module):
    """`blueprint` holds the architecture and the tokenizer, so that a saved model needs no download."""

    alpha: Tensor

    def __init__(
        self, blueprint: dict[str, Any], settings: CrossEncoderSettings, pretrained: nn.Module | None = None
    ) -> None:
        from tokenizers import Tokenizer
        from transformers import AutoConfig, AutoModelForSequenceClassification

        super().__init__()
        self.blueprint = blueprint
        self._tokenizer = Tokenizer.from_str(blueprint["tokenizer"])
        self._tokenizer.enable_truncation(settings.max_tokens)
        self._tokenizer.enable_padding(pad_id=blueprint["padding"])
        # A configuration can name attention code to fetch and run, which an imported model may not do.
        config = {key: value for key, value in blueprint["config"].items() if "_implementation" not in key}
        self.reader = pretrained or AutoModelForSequenceClassification.from_config(
            AutoConfig.for_model(**config)
        )
        self.register_buffer("alpha", torch.tensor(0.5))

    @classmethod
    def pretrained(cls, settings: CrossEncoderSettings) -> "CrossEncoder":
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        tokenizer: Any = load_transformer(AutoTokenizer.from_pretrained, settings.model)
        reader = load_transformer(
            AutoModelForSequenceClassification.from_pretrained,
            settings.model,
            num_labels=1,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
        blueprint = {
            "config": reader.config.to_dict(),
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "padding": tokenizer.pad_token_id,
            "segments": "token_type_ids" in tokenizer.model_input_names,
        }
        return cls(blueprint, settings, reader)

    def forward(self, pairs: Sequence[Pair]) -> Tensor:
        """Eq. 13 before the sigmoid: [pairs]."""
        encoded = self._tokenizer.encode_batch([pair if pair[1] else pair[0] for pair in pairs])
        inputs = {
            "input_ids": [one.ids for one in encoded],
            "attention_mask": [one.attention_mask for one in encoded],
        }
        if self.blueprint["segments"]:
            inputs["token_type_ids"] = [one.type_ids for one in encoded]
        tensors = {name: torch.tensor(values, device=self.alpha.device) for name, values in inputs.items()}
        return self.reader(**tensors).logits[:, 0].float()

    @torch.no_grad()
    def probabilities(self, pairs: Sequence[Pair]) -> Tensor:
        """Eq. 13. Pairs of like length are read together."""
        device = self.alpha.device
        order = torch.tensor([len(fact) + len(known) for fact, known in pairs]).argsort(stable=True)
        chunks = order.split(_PAIRS_AT_ONCE * (16 if device.type == "cuda" else 1))
        with mixed_precision(device):
            logits = torch.cat([self([pairs[index] for index in chunk.tolist()]) for chunk in chunks])
        return logits.sigmoid()[order.argsort()]


def candidate_pairs(batch: Batch, candidates: Sequence[Sequence[str]], known: Sequence[str]) -> list[Pair]:
    """Each query's candidates as sentences, always in forward word order, beside its known facts."""
    queries = zip(
        batch.nouns.texts, batch.relations.texts, batch.side.tolist(), candidates, known, strict=True
    )
    return [
        (f"{answer} {relation} {noun}" if side else f"{noun} {relation} {answer}", sentence)
        for noun, relation, side, answers, sentence in queries
        for answer in answers
    ]


def blend(log_first: Tensor, second: Tensor, alpha: float | Tensor) -> Tensor:
    """Eq. 14 and 15, for the encoder's log-probabilities [b, k] and the re-ranker's probabilities [b, k]."""
    scaled = (log_first - log_first.amax(dim=1, keepdim=True)).exp().nan_to_num()
    return alpha * scaled + (1 - alpha) * second
