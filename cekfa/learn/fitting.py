"""The one training loop. Encoders, re-rankers and the paraphrase model all go through it."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from cekfa.core.errors import ModelError
from cekfa.core.progress import Progress
from cekfa.core.quality import Epoch
from cekfa.core.settings import Schedule
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.devices import half_precision, mixed_precision
from cekfa.learn.processes import broadcast, is_leader, process_count

_STALLS_BEFORE_HALVING = 3
_SMALLEST_BATCH = 16


@dataclass(frozen=True)
class Run:
    """What every stage of one training shares."""

    seed: int
    device: torch.device
    progress: Progress
    checkpoints: Checkpoints
    history: list[Epoch] = field(default_factory=list)

    def seed_for(self, *purpose: object) -> int:
        """Each random choice has its own seed, so a resumed run makes the same choices."""
        return zlib.crc32(repr((self.seed, *purpose)).encode())

    def shuffled(self, count: int, *purpose: object) -> Tensor:
        generator = torch.Generator().manual_seed(self.seed_for(*purpose))
        return torch.randperm(count, generator=generator).to(self.device)


@dataclass
class _State:
    step: int = 0
    loss: float = 0  # summed over the epoch so far
    stalls: int = 0
    rate: float = 1
    best: float = -math.inf
    best_weights: dict[str, Tensor] | None = None
    epochs: list[tuple[int, float, float | None]] = field(default_factory=list)


def fit(
    objective: nn.Module,
    examples: int,
    schedule: Schedule,
    run: Run,
    *,
    stage: str,
    validate: Callable[[], float] | None = None,
    shared: bool = False,
) -> None:
    """Trains `objective`, which maps a batch of example numbers to a loss, and leaves it in eval mode.

    With `shared`, every process takes part and the objective computes its own share of each batch.
    """
    batches = _batches_per_epoch(examples, schedule)
    steps = math.ceil(schedule.epochs * batches)
    optimisers = _Optimisers(objective, schedule, run.device)
    state = _State()
    if saved := _everywhere(run.checkpoints.load(stage), shared):
        objective.load_state_dict(saved["weights"])
        optimisers.load(saved["optimisers"])
        state = _State(**saved["state"])
    stepper = _across_processes(objective, run.device) if shared else objective
    with run.progress.task(f"Training {stage}", steps - state.step) as advance:
        while state.step < steps and not 0 < schedule.patience <= state.stalls:
            epoch, done = divmod(state.step, batches)
            objective.train()
            for batch in run.shuffled(examples, stage, epoch).tensor_split(batches)[
                done : steps - epoch * batches
            ]:
                torch.manual_seed(run.seed_for(stage, "step", state.step))
                with mixed_precision(run.device):
                    loss = stepper(batch)
                optimisers.step(loss, state.rate * _linear_rate(schedule, state.step, steps))
                state.step += 1
                state.loss += loss.item()
                if state.step % batches == 0 or state.step == steps:
                    due = schedule.validate_every and (
                        (epoch + 1) % schedule.validate_every == 0 or state.step == steps
                    )
                    quality = (
                        _everywhere(_validated(objective, validate), shared) if validate and due else None
                    )
                    _end_epoch(state, objective, schedule, epoch + 1, state.step - epoch * batches, quality)
                if run.checkpoints.due(stage_ends=state.step == steps):
                    contents = {
                        "weights": objective.state_dict(),
                        "optimisers": optimisers.state(),
                        "state": vars(state),
                    }
                    run.checkpoints.save(stage, contents)
                advance(1)
    if state.best_weights is not None:
        objective.load_state_dict(state.best_weights)
    objective.zero_grad()
    objective.eval()
    run.history.extend(Epoch(stage, *epoch) for epoch in state.epochs)


def _batches_per_epoch(examples: int, schedule: Schedule) -> int:
    for_enough_steps = min(
        math.ceil(schedule.min_steps / max(schedule.epochs, 1)), examples // _SMALLEST_BATCH
    )
    return max(round(examples / schedule.batch_size), for_enough_steps, 1)


def _linear_rate(schedule: Schedule, step: int, steps: int) -> float:
    if schedule.decay != "linear":
        return 1
    return min((step + 1) / max(schedule.warmup * steps, 1), (steps - step) / ((1 - schedule.warmup) * steps))


def _validated(objective: nn.Module, validate: Callable[[], float]) -> float | None:
    objective.eval()
    return validate() if is_leader() else None


def _end_epoch(
    state: _State, objective: nn.Module, schedule: Schedule, epoch: int, steps: int, quality: float | None
) -> None:
    if not math.isfinite(state.loss):
        raise ModelError("Training diverged: the loss is not a number. Lower the learning rates in --config.")
    state.epochs.append((epoch, state.loss / steps, quality))
    state.loss = 0
    if quality is None:
        return
    if quality > state.best:
        state.best, state.stalls = quality, 0
        state.best_weights = {name: value.clone() for name, value in objective.state_dict().items()}
        return
    state.stalls += 1
    if schedule.decay == "plateau" and state.stalls % _STALLS_BEFORE_HALVING == 0:
        state.rate /= 2


def _everywhere(value: Any, shared: bool) -> Any:
    return broadcast(value) if shared else value


def _across_processes(objective: nn.Module, device: torch.device) -> nn.Module:
    if process_count() == 1:
        return objective
    if device.type == "cuda":
        torch.cuda.set_device(device)
        for table in _sparse_tables(objective):
            table.sparse = False  # NCCL reduces only dense gradients
    return DistributedDataParallel(objective)


def _sparse_tables(module: nn.Module) -> list[nn.Embedding]:
    return [part for part in module.modules() if isinstance(part, nn.Embedding) and part.sparse]


class _Optimisers:
    """AdamW for dense weights. A phrase's row moves only in the steps that read it."""

    def __init__(self, module: nn.Module, schedule: Schedule, device: torch.device) -> None:
        self._schedule = schedule
        self._tables = [table.weight for table in _sparse_tables(module)]
        self._parameters = list(module.parameters())
        dense = [weight for weight in self._parameters if all(weight is not table for table in self._tables)]
        self._rates: dict[torch.optim.Optimizer, float] = {}
        if dense:
            adam = torch.optim.AdamW(dense, weight_decay=schedule.weight_decay, fused=True)
            self._rates[adam] = schedule.learning_rate
        if self._tables:
            self._rates[torch.optim.SparseAdam(self._tables)] = schedule.table_learning_rate
        self._scaler = torch.GradScaler(device.type, enabled=half_precision(device) == torch.float16)

    def step(self, loss: Tensor, rate: float) -> None:
        self._scaler.scale(loss).backward()
        for table in self._tables:
            if table.grad is not None:
                table.grad = table.grad.coalesce() if table.grad.is_sparse else table.grad.to_sparse(1)
        for optimiser in self._rates:
            self._scaler.unscale_(optimiser)
        if self._schedule.max_gradient_norm:
            self._clip()
        for optimiser, peak in self._rates.items():
            optimiser.param_groups[0]["lr"] = peak * rate
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()

    def state(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._rates]

    def load(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._rates, states, strict=True):
            optimiser.load_state_dict(state)

    def _clip(self) -> None:
        gradients = [weight.grad for weight in self._parameters if weight.grad is not None]
        values = [gradient._values() if gradient.is_sparse else gradient for gradient in gradients]
        factor = (self._schedule.max_gradient_norm / (nn.utils.get_total_norm(values) + 1e-6)).clamp(max=1)
        for value in values:
            value.mul_(factor)
