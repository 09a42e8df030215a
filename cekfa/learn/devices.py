"""Which device computes, and in what precision."""

import os
from contextlib import AbstractContextManager

import torch

from cekfa.core.errors import UsageError


def choose_device(name: str | None = None) -> torch.device:
    """A CUDA GPU if there is one, else the CPU. Under torchrun each process takes its own GPU."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    kind, _, number = str(name).partition(":")
    number = number or os.environ.get("LOCAL_RANK", "0")
    if kind != "cuda" or not number.isdecimal():
        raise UsageError(f"Unknown device {name!r}. Choose from auto, cpu, cuda and cuda:N.")
    if int(number) >= torch.cuda.device_count():
        raise UsageError(f"PyTorch finds no GPU cuda:{number} here. Pass --device cpu.")
    return torch.device("cuda", int(number))


def half_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision on this device. A CPU stays in float32."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def mixed_precision(device: torch.device) -> AbstractContextManager:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype=dtype, enabled=dtype is not None)
