"""A similarity between relation phrases, learned from those that join the same two phrases.

Text vectors put "acquired" beside "was acquired by". This puts it beside the inverse of that.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cekfa.learn.encoder import SidedMap
from cekfa.learn.fitting import Fitting, Run, fit
from cekfa.learn.groups import Groups
from cekfa.learn.known import Known
from cekfa.learn.threads import useful_threads

_HIDDEN = 192
_WIDTH = 48
_DROPOUT = 0.3
_TEMPERATURE = 0.15
_FEWEST_EXAMPLES = 16


class Paraphrases(SidedMap):
    def __init__(self, text_width: int) -> None:
        super().__init__(text_width, _HIDDEN, _WIDTH, _DROPOUT)

    def forward(self, text: Tensor, side: Tensor) -> Tensor:
        """Unit vectors [n, width]."""
        return functional.normalize(super().forward(text, side), dim=1)

    def both_sides(self, text: Tensor) -> Tensor:
        """[2 * n, width], with row 2i + side for relation i."""
        hidden = self.hidden(self.standardise(text))
        return functional.normalize(
            torch.stack([output(hidden) for output in self.outputs], dim=1), dim=2
        ).flatten(0, 1)


class _Objective(nn.Module):
    """Picks out, from a batch, the other wording that joins an edge's two phrases."""

    def __init__(self, paraphrases: Paraphrases, known: Known) -> None:
        super().__init__()
        self.paraphrases = paraphrases
        self._known = known
        pairs = known.cluster_pairs(known.edges.source, known.edges.target)
        distinct, self._pairs = pairs.unique(return_inverse=True)
        self._wordings = Groups(self._pairs, len(distinct))
        self.examples = (self._wordings.sizes[self._pairs] > 1).nonzero()[:, 0]

    def forward(self, examples: Tensor) -> Tensor:
        first = self.examples[examples]
        edges = self._known.edges[torch.cat([first, self._wordings.another(self._pairs[first], first)])]
        left, right = self.paraphrases(self._known.phrases.relation_text[edges.relation], edges.side).chunk(2)
        return functional.cross_entropy(
            left @ right.T / _TEMPERATURE, torch.arange(len(first), device=first.device)
        )


def train_paraphrases(knowns: Sequence[Known], run: Run) -> list[Paraphrases]:
    """One for each set of facts. With too few examples it stays a random projection of the text."""
    models, fittings = [], []
    for number, known in enumerate(knowns, start=1):
        phrases, stage = known.phrases, f"paraphrases {number} of {len(knowns)}"
        torch.manual_seed(run.seed_for(stage))
        model = Paraphrases(phrases.relation_text.shape[1]).to(run.device).eval()
        model.standardise.fit(phrases.relation_text[: phrases.snapshot.relations.known])
        models.append(model)
        objective, schedule = _Objective(model, known), phrases.settings.evidence.paraphrase_schedule
        if len(objective.examples) >= _FEWEST_EXAMPLES:
            fittings.append(Fitting(objective, len(objective.examples), schedule, run, stage=stage))
    fit(fittings, run.progress, "Learning which wordings mean the same", useful_threads(run.device))
    return models
