"""Calls of several libraries run on two streams at once, on shared inputs and interleaved outputs."""

import torch
from torch.nn import functional

torch.manual_seed(0)
streams = [torch.cuda.Stream(), torch.cuda.Stream()]
inputs = torch.randn(256, 256, device="cuda")
bias = torch.randn(256, device="cuda")
images = torch.randn(4, 8, 32, 32, device="cuda")
kernels = torch.randn(8, 8, 3, 3, device="cuda")
heads = torch.randn(2, 4, 128, 64, device="cuda", dtype=torch.bfloat16)
products = torch.empty(256, 256, device="cuda")
torch.cuda.synchronize()

results = []
for half, stream in enumerate(streams):
    with torch.cuda.stream(stream):
        columns = slice(128 * half, 128 * half + 128)
        torch.mm(inputs, inputs[:, columns], out=products[:, columns])
        results.append(functional.linear(inputs, inputs, bias))
        results.append(torch.bmm(heads[0], heads[1].transpose(1, 2)))
        weights = kernels.clone().requires_grad_()
        features = functional.conv2d(images, weights, padding=1)
        functional.batch_norm(features, None, None, bias[:8], bias[8:16], training=True).square().sum().backward()
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
            results.append(functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True))
        results.append(torch.fft.irfft2(torch.fft.rfft2(inputs)))
torch.cuda.synchronize()
print("finite", all(each.isfinite().all().item() for each in [products, *results]))
