"""A trained model, and its file: safetensors whose `description` tensor holds JSON."""

import copy
import dataclasses
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from cekfa.core.errors import ModelError, UsageError
from cekfa.core.presets import apply
from cekfa.core.quality import TrainingReport
from cekfa.core.serialize import from_json, to_json
from cekfa.core.settings import Settings
from cekfa.core.snapshot import Snapshot
from cekfa.learn.calibration import Calibrator
from cekfa.learn.cross_encoder import CrossEncoder
from cekfa.learn.encoder import Encoder
from cekfa.learn.evidence import EvidenceNetwork
from cekfa.learn.lexicon import Lexicon
from cekfa.learn.paraphrases import Paraphrases
from cekfa.learn.ranker import Reranker, Stages

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    settings: Settings
    lexicon: Lexicon
    stages: Stages  # on the CPU
    calibrator: Calibrator | None
    report: TrainingReport

    def learned(self, snapshot: Snapshot, facts: np.ndarray) -> np.ndarray:
        """Whether the model was trained on each of these facts."""
        return self.lexicon.holds(snapshot, facts)

    def stages_on(self, device: torch.device) -> Stages:
        return self.stages if device.type == "cpu" else copy.deepcopy(self.stages).to(device)

    def to_bytes(self) -> bytes:
        reranker, paraphrases = self.stages.reranker, self.stages.paraphrases
        description = {
            "format": FORMAT_VERSION,
            "settings": dataclasses.asdict(self.settings),
            "nouns": self.lexicon.nouns,
            "relations": self.lexicon.relations,
            "encoders": [encoder.text_width for encoder in self.stages.encoders],
            "paraphrases": paraphrases and len(paraphrases.standardise.mean),
            "reranked": reranker is not None,
            "cross_encoder": reranker.blueprint if isinstance(reranker, CrossEncoder) else None,
            "calibrator": to_json(self.calibrator),
            "report": to_json(self.report),
        }
        tensors = {name: weights.contiguous() for name, weights in self.stages.state_dict().items()}
        tensors["facts"] = torch.from_numpy(self.lexicon.facts)
        # The header's own metadata is limited to 100 MB, which a large vocabulary would pass.
        tensors["description"] = torch.frombuffer(
            bytearray(json.dumps(description).encode()), dtype=torch.uint8
        )
        return safetensors.torch.save({**tensors, "checksum": torch.tensor(_checksum(tensors))})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return _read(data)

    @classmethod
    def load(cls, path: Path) -> "Model":
        return _read(path.read_bytes())


def _read(data: bytes) -> Model:
    try:
        tensors = safetensors.torch.load(data)
        if tensors.pop("checksum").item() != _checksum(tensors):
            raise ValueError("the checksum differs")
        description = json.loads(tensors.pop("description").numpy().tobytes())
        if description["format"] > FORMAT_VERSION:
            raise ModelError("This model was saved by a newer release of cekfa. Upgrade cekfa to use it.")
        settings = apply(Settings(), description["settings"])
        lexicon = Lexicon(description["nouns"], description["relations"], tensors.pop("facts").numpy())
        with torch.random.fork_rng(devices=[]):
            stages = _untrained_stages(settings, lexicon, description)
        stages.load_state_dict(tensors, assign=True)
        calibrator = from_json(Calibrator | None, description["calibrator"])
        return Model(
            settings, lexicon, stages.eval(), calibrator, from_json(TrainingReport, description["report"])
        )
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError, UsageError) as error:
        raise ModelError(
            "This is not a cekfa model, or it is damaged. Export it again, or run `cekfa train`."
        ) from error


def _checksum(tensors: dict[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().data, checksum)
    return checksum


def _untrained_stages(settings: Settings, lexicon: Lexicon, description: dict[str, Any]) -> Stages:
    encoders = [
        Encoder(settings, text_width=width, nouns=len(lexicon.nouns), relations=len(lexicon.relations))
        for width in description["encoders"]
    ]
    reranker: Reranker = None
    if description["cross_encoder"]:
        reranker = CrossEncoder(description["cross_encoder"], settings.cross_encoder)
    elif description["reranked"]:
        reranker = EvidenceNetwork(settings.evidence)
    return Stages(
        encoders, Paraphrases(description["paraphrases"]) if description["paraphrases"] else None, reranker
    )
