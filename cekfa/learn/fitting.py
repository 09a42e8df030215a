"""The one training loop. Encoders, re-rankers and the paraphrase model all go through it."""

import math
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from cekfa.core.errors import ModelError
from cekfa.core.progress import Advance, Progress
from cekfa.core.quality import Epoch
from cekfa.core.settings import Schedule
from cekfa.learn.checkpoints import Checkpoints
from cekfa.learn.devices import mixed_precision
from cekfa.learn.optimisers import Optimisers, sparse_tables
from cekfa.learn.processes import broadcast, is_leader, process_count
from cekfa.learn.randomness import seed_thread
from cekfa.learn.threads import thread_pool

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


class Fitting:
    """The training of `objective`, which maps a batch of example numbers to a loss.

    With `shared`, every process takes part and the objective computes its own share of each batch.
    """

    def __init__(
        self,
        objective: nn.Module,
        examples: int,
        schedule: Schedule,
        run: Run,
        *,
        stage: str,
        validate: Callable[[], float] | None = None,
        shared: bool = False,
    ) -> None:
        self.stage = stage
        self._objective = objective
        self._examples = examples
        self._schedule = schedule
        self._run = run
        self._validate = validate
        self._shared = shared
        self._batches = _batches_per_epoch(examples, schedule)
        self._steps = math.ceil(schedule.epochs * self._batches)
        self._optimisers = Optimisers(objective, schedule, run.device)
        self._state = _State()
        if saved := _everywhere(run.checkpoints.load(stage), shared):
            objective.load_state_dict(saved["weights"])
            self._optimisers.load(saved["optimisers"])
            self._state = _State(**saved["state"])
        self._stepper = _across_processes(objective, run.device) if shared else objective
        self._order: tuple[Tensor, ...] = ()

    @property
    def steps_left(self) -> int:
        return 0 if 0 < self._schedule.patience <= self._state.stalls else self._steps - self._state.step

    def step(self) -> "Fitting":
        state, run = self._state, self._run
        epoch, done = divmod(state.step, self._batches)
        if not (done and self._order):
            self._order = run.shuffled(self._examples, self.stage, epoch).tensor_split(self._batches)
            self._objective.train()
        seed_thread(run.seed_for(self.stage, "step", state.step))
        with mixed_precision(run.device):
            loss = self._stepper(self._order[done])
        self._optimisers.step(loss, state.rate * _linear_rate(self._schedule, state.step, self._steps))
        state.step += 1
        state.loss += loss.item()
        is_last = state.step == self._steps
        if done + 1 == self._batches or is_last:
            quality = self._quality(epoch + 1, is_last)
            _end_epoch(state, self._objective, self._schedule, epoch + 1, done + 1, quality)
        if run.checkpoints.due(self.stage, stage_ends=is_last):
            weights, optimisers = self._objective.state_dict(), self._optimisers.state()
            run.checkpoints.save(
                self.stage, {"weights": weights, "optimisers": optimisers, "state": vars(state)}
            )
        return self

    def finish(self) -> None:
        """Leaves the objective in eval mode, with its best weights."""
        if self._state.best_weights is not None:
            self._objective.load_state_dict(self._state.best_weights)
        self._objective.zero_grad()
        self._objective.eval()
        self._run.history.extend(Epoch(self.stage, *epoch) for epoch in self._state.epochs)

    def _quality(self, epoch: int, is_last: bool) -> float | None:
        every = self._schedule.validate_every
        if not (self._validate and every and (epoch % every == 0 or is_last)):
            return None
        self._objective.eval()
        return _everywhere(self._validate() if is_leader() else None, self._shared)


def fit(fittings: Sequence[Fitting], progress: Progress, description: str, threads: int = 1) -> None:
    """Runs each to its end. Threads need one process, and models that draw only on `randomness`."""
    threads = min(threads, len(fittings))
    with progress.task(description, sum(fitting.steps_left for fitting in fittings)) as advance:
        if threads > 1:
            _fit_side_by_side(fittings, advance, threads)
        for fitting in fittings:
            while fitting.steps_left:
                fitting.step()
                advance(1)
            fitting.finish()


def _fit_side_by_side(fittings: Sequence[Fitting], advance: Advance, threads: int) -> None:
    """They take steps in turn, so they end together whatever their number."""
    with thread_pool(threads) as pool:
        running = {pool.submit(fitting.step) for fitting in fittings if fitting.steps_left}
        while running:
            stepped, running = wait(running, return_when=FIRST_COMPLETED)
            for fitting in (future.result() for future in stepped):
                if fitting.steps_left:
                    running.add(pool.submit(fitting.step))
                advance(1)


def _batches_per_epoch(examples: int, schedule: Schedule) -> int:
    for_enough_steps = min(
        math.ceil(schedule.min_steps / max(schedule.epochs, 1)), examples // _SMALLEST_BATCH
    )
    return max(round(examples / schedule.batch_size), for_enough_steps, 1)


def _linear_rate(schedule: Schedule, step: int, steps: int) -> float:
    if schedule.decay != "linear":
        return 1
    return min((step + 1) / max(schedule.warmup * steps, 1), (steps - step) / ((1 - schedule.warmup) * steps))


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
        for table in sparse_tables(objective):
            table.sparse = False  # NCCL reduces only dense gradients
    return DistributedDataParallel(objective)
