"""From a score to the probability that an answer is the held-out one."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cekfa.core.quality import Calibration, ConfidenceBin

FEWEST_QUERIES = 100

_BINS = 10


@dataclass(frozen=True)
class Calibrator:
    """Platt scaling of a score's log-odds. Its slope is positive, so confidence falls with rank."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: Tensor, is_right: Tensor) -> "Calibrator":
        """From the log-probabilities of top answers, including those of queries that no candidate answers."""
        odds, labels = _log_odds(scores).cpu(), is_right.double().cpu()
        weights = torch.zeros(2, dtype=torch.double, requires_grad=True)
        optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            logits = weights[0].exp() * odds + weights[1]
            # The weak pull towards no change keeps the fit finite when no answer, or every one, is right.
            value = (
                functional.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
                + 0.1 * weights @ weights
            )
            value.backward()
            return value

        optimiser.step(loss)
        return cls(weights[0].exp().item(), weights[1].item())

    def confidence(self, scores: Tensor, familiarity: Tensor) -> Tensor:
        """Held-out facts hold no nonsense, so unfamiliar text is discounted apart from the fit."""
        return (self.slope * _log_odds(scores) + self.intercept).sigmoid() * familiarity


def calibration(confidence: Tensor, is_right: Tensor) -> Calibration | None:
    """The expected calibration error over ten bins of equal width."""
    if not len(confidence):
        return None
    numbers = (confidence * _BINS).long().clamp(max=_BINS - 1)
    bins = []
    for number in numbers.unique().tolist():
        inside = numbers == number
        means = confidence[inside].mean().item(), is_right[inside].double().mean().item()
        bins.append(ConfidenceBin(number / _BINS, (number + 1) / _BINS, int(inside.sum()), *means))
    error = sum(one.answers * abs(one.confidence - one.accuracy) for one in bins) / len(confidence)
    return Calibration(error, tuple(bins))


def _log_odds(log_probabilities: Tensor) -> Tensor:
    return log_probabilities.double().exp().logit(eps=1e-9)
