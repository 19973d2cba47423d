"""What the machine can do."""

import platform
from functools import cache
from typing import Any

import torch


@cache
def cpu_has_bf16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


@cache
def onednn_has_bf16() -> bool:
    return cpu_has_bf16() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@cache
def onednn_is_faster() -> bool:
    """In fp32, than PyTorch's default, MKL, which leaves AVX-512 unused on AMD's processors."""
    features = torch.cpu.get_capabilities()
    return (
        "AMD" in features.get("cpu_name", "")
        and bool(features.get("avx512_f"))
        and torch.backends.mkldnn.is_available()
    )


def has_bf16(accelerator: Any) -> bool:
    """Natively; emulated, it is slower than fp32."""
    if accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    on_cpu = accelerator == "cpu" or (accelerator == "auto" and not torch.backends.mps.is_available())
    return on_cpu and cpu_has_bf16()


def best_precision(accelerator: Any) -> str:
    return "bf16-mixed" if has_bf16(accelerator) else "32-true"


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        name, threads = torch.cpu.get_capabilities().get("cpu_name") or platform.machine(), torch.get_num_threads()
        return f"{name}, {threads} thread{'s' * (threads > 1)}"
    return device.type
