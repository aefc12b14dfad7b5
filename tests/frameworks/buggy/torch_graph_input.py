"""A graph's input is given a new tensor instead of new data, so the graph goes on reading the old one."""

import sys

import torch

FIXED = "fixed" in sys.argv[1:]

signal = torch.ones(1 << 16, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    scaled = (signal * 3).relu()

for level in (2.0, 5.0):
    if FIXED:
        signal.fill_(level)
    else:
        signal = torch.full_like(signal, level)
    graph.replay()  # expect: error use-after-free x2
    print("mean", scaled.mean().item())
