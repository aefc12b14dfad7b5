"""torch.compile, and so Triton, and a replayed graph with cuBLAS in it, all on the second device."""

import torch

values = torch.arange(4096, dtype=torch.float32, device="cuda:1").reshape(64, 64) / 4096


def work(x):
    return (x.sin() + x @ x).relu().sum(dim=1)


expected = work(values.cpu())
torch.testing.assert_close(torch.compile(work)(values).cpu(), expected)

with torch.cuda.device(1):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work(values)
    graph.replay()
torch.testing.assert_close(result.cpu(), expected)
print("sum", round(expected.sum().item()))
