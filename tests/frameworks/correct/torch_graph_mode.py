"""Trains through torch.compile's graph mode, which frees its graphs' tensors and goes on using their addresses."""

import os

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "2"

import torch

torch.manual_seed(0)
weights = torch.randn(64, 64, device="cuda", requires_grad=True)


@torch.compile(mode="reduce-overhead")
def errors(weights, inputs):
    return (torch.tanh(inputs @ weights * 0.1) - 0.5).square()


for step in range(8):
    loss = errors(weights, torch.randn(32, 64, device="cuda")).mean()
    (gradient,) = torch.autograd.grad(loss, weights)
    with torch.no_grad():
        weights -= 100 * gradient
    if step % 4 == 3:
        print(f"step {step} loss {loss.item():.3f}")
