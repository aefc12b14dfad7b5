"""A PyTorch extension launches on the current device, which is not the device of its tensor."""

import sys

import torch
from torch.utils.cpp_extension import load_inline

FIXED = "fixed" in sys.argv[1:]

KERNEL = """
__global__ void twice(float* values) { values[threadIdx.x] *= 2; }
void launch_twice(float* values, int count, cudaStream_t stream) { twice<<<1, count, 0, stream>>>(values); }
"""
OPERATOR = """
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

void launch_twice(float* values, int count, cudaStream_t stream);

void twice(at::Tensor values, bool is_guarded) {
  c10::cuda::OptionalCUDAGuard guard;
  if (is_guarded) guard.set_device(values.device());
  launch_twice(values.data_ptr<float>(), values.numel(), c10::cuda::getCurrentCUDAStream());
}

TORCH_LIBRARY(sample, library) { library.def("twice", twice); }
"""
load_inline("sample", OPERATOR, KERNEL, is_python_module=False, no_implicit_headers=True)

torch.ones(1, device="cuda:0")
values = torch.ones(256, device="cuda:1")
torch.cuda.synchronize(1)
torch.ops.sample.twice(values, FIXED)  # expect: error wrong-device
torch.cuda.synchronize(0)
print("sum", values.sum().item())
