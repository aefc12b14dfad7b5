// Kernels whose footprints the tests work out, from PTX and from the machine code of every architecture. The GPU test
// also runs them. All take the same parameters, so that one table of launches serves them all.
#include <cassert>
#include <cstdint>
#include <cstdio>

#define KERNEL(name) extern "C" __global__ void name(int* out, const int* in, int n, int a, int b)

__device__ int counters[64];
__constant__ int weights[16];

__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(guarded) {
  const int i = thread_index();
  if (i < n) out[i] = in[i];
}

KERNEL(unguarded) { out[thread_index()] = 1; }

KERNEL(off_by_one) {
  const int i = thread_index();
  if (i <= n) out[i] = 1;
}

KERNEL(window) {
  const int i = thread_index();
  if (i >= a && i < b) out[i] = 1;
}

KERNEL(interleaved) {
  const int i = thread_index();
  if (i < n) out[i * a + b] = 1;
}

KERNEL(odd_threads) {
  const int i = thread_index();
  if (i % 2 == 1 && i < n) out[i] = 1;
}

KERNEL(backwards) {
  const int i = thread_index();
  if (i < n) out[n - 1 - i] = in[i - a];
}

KERNEL(grid_stride) {
  for (int i = thread_index(); i < n; i += gridDim.x * blockDim.x) out[i] = in[i] + 1;
}

KERNEL(grid_stride_wide) {
  for (size_t i = thread_index(); i < size_t(n); i += size_t(gridDim.x) * blockDim.x) out[i + a] = 1;
}

KERNEL(row_sums) {
  const int row = thread_index();
  if (row >= n) return;
  int sum = 0;
  for (int column = 0; column < a; ++column) sum += in[row * b + column];
  out[row] = sum;
}

KERNEL(tile) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < a && y < n) out[y * b + x] = in[x * n + y];
}

KERNEL(rows_by_division) {
  const int i = thread_index();
  if (i < n) out[i / a * b + i % a] = 1;
}

KERNEL(rows_of_twelve) {
  const unsigned i = thread_index();
  if (i < n) out[i / 12 * b + i % 12] = 1;
}

KERNEL(nested_loops) {
  for (int row = blockIdx.x; row < n; row += gridDim.x) {
    for (int column = threadIdx.x; column < a; column += blockDim.x) out[row * b + column] = 1;
  }
}

KERNEL(vectors) {
  const int i = thread_index();
  if (i < n / 4) reinterpret_cast<int4*>(out)[i] = reinterpret_cast<const int4*>(in)[i];
}

KERNEL(bytes) {
  const int i = thread_index();
  if (i < n) reinterpret_cast<char*>(out)[i] = static_cast<char>(reinterpret_cast<const short*>(in)[i]);
}

KERNEL(three_of_four_words) {
  const float4 point = reinterpret_cast<const float4*>(in)[threadIdx.x];
  reinterpret_cast<float*>(out)[threadIdx.x] = point.x * point.y + point.z;
}

KERNEL(three_of_four_bytes) {
  const uchar4 pixel = reinterpret_cast<const uchar4*>(in)[threadIdx.x];
  out[threadIdx.x] = pixel.x + pixel.y + pixel.w;
}

KERNEL(bytes_to_floats) {
  const uchar4 pixel = reinterpret_cast<const uchar4*>(in)[threadIdx.x];
  reinterpret_cast<float*>(out)[threadIdx.x] = 0.3F * pixel.x + 0.6F * pixel.y + 0.1F * pixel.z;
}

KERNEL(flags_choose_floats) {
  const unsigned flags = reinterpret_cast<const unsigned*>(in)[threadIdx.x];
  auto sum = static_cast<float>(flags >> 24);
  for (int byte = 0; byte < 3; ++byte) sum = sum * __int_as_float(a) + ((flags >> 8 * byte & 0xff) != 0 ? 3.0F : 0.0F);
  reinterpret_cast<float*>(out)[threadIdx.x] = sum;
}

KERNEL(every_lane_differently) {
  __shared__ int staged[256];
  const int4 item = reinterpret_cast<const int4*>(in)[threadIdx.x];
  staged[item.x % 251U] = 1;
  __syncthreads();
  out[threadIdx.x] = __shfl_sync(~0U, staged[threadIdx.x], item.y) + static_cast<int>(__hiloint2double(item.w, item.z));
}

KERNEL(clamped) {
  const int i = thread_index();
  if (i < n) out[i] = in[max(i - 1, 0)] + in[min(i + 1, n - 1)];
}

KERNEL(warp_leaders) {
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (threadIdx.x % 32 == 0) out[blockIdx.x * (blockDim.x / 32) + warp] = 1;
}

KERNEL(block_sums) {
  __shared__ int partial[1024];
  const int i = thread_index();
  partial[threadIdx.x] = i < n ? in[i] : 0;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

KERNEL(optional_input) { out[threadIdx.x] = a != 0 ? in[threadIdx.x] : 1; }

KERNEL(float_guards) {
  const float rate = __int_as_float(a);
  if (rate > 0) out[threadIdx.x] = in[threadIdx.x];
  if (!(rate >= -0.3F)) out[100] = 1;
}

KERNEL(double_guard) {
  if (__hiloint2double(a, b) > 0.5) out[threadIdx.x] = in[threadIdx.x];
}

KERNEL(null_checked) {
  if (in != nullptr) out[threadIdx.x] = in[threadIdx.x];
}

KERNEL(in_place) {
  const int i = thread_index();
  if (i < n) out[i] += 1;
}

KERNEL(write_then_read) {
  out[threadIdx.x] = 1;
  __syncthreads();
  out[blockDim.x + threadIdx.x] = out[blockDim.x - 1 - threadIdx.x];
}

KERNEL(filtered) {
  const int i = thread_index();
  if (i >= n) return;
  if (in[i] > 0) out[i] = 1;
  out[n + i] = 1;
}

KERNEL(scatter) {
  const int i = thread_index();
  if (i < n) out[in[i]] = 1;
}

KERNEL(histogram) {
  const int i = thread_index();
  if (i < n) atomicAdd(&out[in[i] & 15], 1);
}

KERNEL(counter) {
  if (thread_index() < n) atomicAdd(out, 1);
}

KERNEL(maximum) {
  if (thread_index() < n) atomicMax(out, thread_index());
}

KERNEL(tickets) {
  if (thread_index() < n) counters[atomicAdd(out, 1) % 64U] = 1;
}

KERNEL(until_zero) {
  int i = 0;
  while (i < n && in[i] != 0) ++i;
  out[threadIdx.x] = i;
}

KERNEL(after_flag) {
  while (*reinterpret_cast<const volatile int*>(in) == 0) {
  }
  out[threadIdx.x] = 1;
}

KERNEL(loaded_pointer) { (*reinterpret_cast<int* const*>(in))[threadIdx.x] = 1; }

KERNEL(pointer_range) {
  for (int* item = out + threadIdx.x; item < in; item += blockDim.x) *item = 1;
}

KERNEL(either_buffer) { (blockIdx.x == 0 ? out : const_cast<int*>(in))[threadIdx.x] = 1; }

KERNEL(module_memory) { counters[threadIdx.x % 64] = weights[threadIdx.x % 4]; }

__device__ __noinline__ void put(int* to, int index) { to[index] = 1; }

KERNEL(calls) {
  put(out, threadIdx.x);
  put(out + a, threadIdx.x);
}

// The division is a call too, of the compiler's own function.
__device__ __noinline__ void put_pair(int* to, int index, float scale) {
  to[index] = static_cast<int>(100.0F / scale);
  put(to, index + 1);
}

KERNEL(nested_calls) {
  const int i = thread_index();
  if (i < n) put_pair(out, i * a, static_cast<float>(b + i));
  out[1000] = 1;
}

__device__ __noinline__ int put_halves(int* to, int count) {
  if (count < 2) return to[0] = 1;
  return put_halves(to, count / 2) * put_halves(to + count / 2, count / 2) + count;
}

KERNEL(recursive) {
  out[1000] = 1;
  out[1001] = put_halves(out, n);
}

template <int kDepth>
__device__ __noinline__ void descend(int* to) {
  to[kDepth] = 1;
  if constexpr (kDepth > 0) descend<kDepth - 1>(to);
  to[kDepth + 100] = 1;
}

KERNEL(deep_calls) {
  out[1000] = 1;
  descend<20>(out);
}

KERNEL(stack_array) {
  int offsets[8];
  for (int i = 0; i < 8; ++i) offsets[i] = i * b;
  out[offsets[a & 7] + threadIdx.x] = 1;
}

KERNEL(cases) {
  switch (a) {
    case 0: out[threadIdx.x] = 1; break;
    case 1: out[threadIdx.x * 2] = in[0]; break;
    case 2: atomicAdd(out + 3, 1); break;
    case 3: out[n] = in[n]; break;
    case 4: out[b] = in[1] * 3; break;
    case 5: atomicMax(out + 9, in[7]); break;
    default: break;
  }
}

KERNEL(asserted) {
  assert(n > 0);
  if (a == 12345) printf("%d\n", b);
  out[threadIdx.x] = 1;
}

KERNEL(asserted_data) {
  assert(in[0] != 12345);
  out[threadIdx.x] = 1;
}

KERNEL(trapped_data) {
  for (int i = 0; i < n; ++i) {
    if (in[i] == 12345) __trap();
  }
  out[threadIdx.x] = 1;
}

KERNEL(wraps) { out[static_cast<uint8_t>(threadIdx.x + a)] = 1; }

KERNEL(asynchronous_copy) {
  __shared__ alignas(16) int staged[4096];
#if __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(staged + 4 * threadIdx.x));
  const int size = threadIdx.x < n ? 16 : 0;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in + 4 * threadIdx.x), "r"(size));
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  if (threadIdx.x < n) reinterpret_cast<int4*>(staged)[threadIdx.x] = reinterpret_cast<const int4*>(in)[threadIdx.x];
#endif
  __syncthreads();
  out[threadIdx.x] = staged[threadIdx.x];
}

#if __CUDA_ARCH__ >= 900
KERNEL(bulk_copy) {
  __shared__ alignas(16) int staged[1024];
  __shared__ uint64_t barrier;
  if (threadIdx.x != 0) return;
  const auto buffer = static_cast<unsigned>(__cvta_generic_to_shared(staged));
  const auto done = static_cast<unsigned>(__cvta_generic_to_shared(&barrier));
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(done));
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(done), "r"(4 * a));
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(buffer),
               "l"(in + blockIdx.x * a), "r"(4 * a), "r"(done));
  asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra L; }" ::"r"(done));
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(out + blockIdx.x * b), "r"(buffer),
               "r"(4 * a));
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

struct alignas(64) TensorMap {
  uint64_t words[16];
};

extern "C" __global__ void tensor_copy(const __grid_constant__ TensorMap to, const __grid_constant__ TensorMap from) {
  __shared__ alignas(128) int staged[1024];
  __shared__ uint64_t barrier;
  const auto buffer = static_cast<unsigned>(__cvta_generic_to_shared(staged));
  const auto done = static_cast<unsigned>(__cvta_generic_to_shared(&barrier));
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 0}], [%3];" ::"r"(
          buffer),
      "l"(&from), "r"(blockIdx.x), "r"(done));
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, 0}], [%2];" ::"l"(&to), "r"(blockIdx.x),
               "r"(buffer));
}
#endif
