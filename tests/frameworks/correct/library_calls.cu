// Calls each of NVIDIA's libraries on operands with gaps, all in one allocation, and prints which of its bytes each
// call changed. tests/libraries/test_real_libraries.py compares that with the operands that cuvet recorded.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) ((call) == 0 ? void() : (std::fprintf(stderr, "%s failed\n", #call), std::exit(EXIT_FAILURE)))
#define WATCH(function, ...) (fill(), CHECK(function(__VA_ARGS__)), print_changes(#function))

namespace {

constexpr size_t kWordsOfOperand = 4096;
constexpr size_t kWords = 5 * kWordsOfOperand;
constexpr size_t kWorkBytes = 8 << 20;
constexpr float kOne = 1, kHalf = 0.5, kZero = 0;
constexpr cublasOperation_t kPlain = CUBLAS_OP_N, kTransposed = CUBLAS_OP_T;
constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER, kUpper = CUBLAS_FILL_MODE_UPPER;

cudaStream_t stream;
std::vector<float> markers(kWords);
float *a, *b, *c, *d, *e, *work;

template <class T>
T* as(float* operand) {
  return reinterpret_cast<T*>(operand);
}

void fill() {
  CHECK(cudaMemcpyAsync(a, markers.data(), kWords * sizeof(float), cudaMemcpyHostToDevice, stream));
  CHECK(cudaStreamSynchronize(stream));
}

void print_changes(const char* function) {
  std::vector<float> now(kWords);
  CHECK(cudaMemcpyAsync(now.data(), a, kWords * sizeof(float), cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamSynchronize(stream));
  std::printf("%s", function);
  for (size_t first = 0, end = 0; first < kWords; first = end + 1) {
    for (end = first; end < kWords && now[end] != markers[end];) ++end;
    if (end > first) std::printf(" %zu-%zu", first * sizeof(float), end * sizeof(float));
  }
  std::printf("\n");
}

void use_cublas() {
  cublasHandle_t blas = nullptr;
  CHECK(cublasCreate(&blas));
  CHECK(cublasSetStream(blas, stream));
  WATCH(cublasSgemm, blas, kTransposed, kPlain, 5, 6, 7, &kOne, a, 9, b, 10, &kZero, c, 11);
  WATCH(cublasSgemm_64, blas, kPlain, kTransposed, 5, 6, 7, &kOne, a, 9, b, 10, &kHalf, c, 11);
  // The matrices of this batch lie side by side in each column, as the heads of attention do.
  WATCH(cublasSgemmStridedBatched, blas, kPlain, kPlain, 4, 6, 7, &kOne, a, 4, 40, b, 7, 0, &kZero, c, 20, 6, 3);
  WATCH(cublasGemmEx, blas, kPlain, kPlain, 8, 6, 8, &kOne, a, CUDA_R_16BF, 8, b, CUDA_R_16BF, 8, &kZero, c, CUDA_R_32F,
        12, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  const cuComplex unit{0, 1}, none{0, 0};
  WATCH(cublasCgemm, blas, CUBLAS_OP_C, kPlain, 3, 4, 5, &unit, as<cuComplex>(a), 6, as<cuComplex>(b), 6, &none,
        as<cuComplex>(c), 7);
  WATCH(cublasSgemv, blas, kTransposed, 5, 9, &kOne, a, 6, b, 2, &kZero, c, -3);
  WATCH(cublasSger, blas, 5, 4, &kOne, a, 1, b, 2, c, 8);
  WATCH(cublasSsyrk, blas, kUpper, kTransposed, 6, 4, &kOne, a, 5, &kZero, c, 9);
  WATCH(cublasSsyr2k, blas, kLower, kPlain, 6, 4, &kOne, a, 7, b, 8, &kZero, c, 9);
  WATCH(cublasSsymm, blas, CUBLAS_SIDE_RIGHT, kLower, 4, 6, &kOne, a, 7, b, 5, &kZero, c, 9);
  WATCH(cublasStrsm, blas, CUBLAS_SIDE_LEFT, kLower, kPlain, CUBLAS_DIAG_UNIT, 5, 3, &kHalf, a, 6, b, 7);
  WATCH(cublasSgeam, blas, kTransposed, kPlain, 4, 6, &kOne, a, 7, &kHalf, b, 5, c, 9);
  WATCH(cublasSdgmm, blas, CUBLAS_SIDE_RIGHT, 4, 6, a, 5, b, 2, c, 9);
  WATCH(cublasSaxpy, blas, 9, &kHalf, a, 1, b, 3);
  WATCH(cublasSswap, blas, 9, a, 2, b, 3);
  CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  WATCH(cublasSdot, blas, 9, a, 1, b, 2, c);
  WATCH(cublasSscal, blas, 9, a, b, 2);
  CHECK(cublasDestroy(blas));
}

void use_cublas_lt() {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t product = nullptr;
  cublasLtMatrixLayout_t layouts[3] = {};
  CHECK(cublasLtCreate(&handle));
  CHECK(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CHECK(cublasLtMatrixLayoutCreate(&layouts[0], CUDA_R_32F, 8, 12, 16));
  CHECK(cublasLtMatrixLayoutCreate(&layouts[1], CUDA_R_32F, 12, 4, 12));
  CHECK(cublasLtMatrixLayoutCreate(&layouts[2], CUDA_R_32F, 8, 4, 20));
  const auto multiply = [&](const float& beta) {
    WATCH(cublasLtMatmul, handle, product, &kOne, a, layouts[0], b, layouts[1], &beta, c, layouts[2], d, layouts[2],
          nullptr, work, kWorkBytes, stream);
  };
  multiply(kHalf);
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
  CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
  CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &e, sizeof e));
  multiply(kZero);
  for (cublasLtMatrixLayout_t layout : layouts) CHECK(cublasLtMatrixLayoutDestroy(layout));
  CHECK(cublasLtMatmulDescDestroy(product));
  CHECK(cublasLtDestroy(handle));
}

void use_cudnn() {
  cudnnHandle_t dnn = nullptr;
  cudnnTensorDescriptor_t input = nullptr, output = nullptr, spaced = nullptr;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t convolution = nullptr;
  CHECK(cudnnCreate(&dnn));
  CHECK(cudnnSetStream(dnn, stream));
  for (cudnnTensorDescriptor_t* tensor : {&input, &output, &spaced}) CHECK(cudnnCreateTensorDescriptor(tensor));
  CHECK(cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 3, 6, 6));
  CHECK(cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 4, 4, 4));
  CHECK(cudnnSetTensor4dDescriptorEx(spaced, CUDNN_DATA_FLOAT, 2, 4, 4, 4, 200, 24, 6, 1));
  CHECK(cudnnCreateFilterDescriptor(&filter));
  CHECK(cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, 3, 3, 3));
  CHECK(cudnnCreateConvolutionDescriptor(&convolution));
  CHECK(cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  WATCH(cudnnConvolutionForward, dnn, &kOne, input, a, filter, b, convolution, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
        work, kWorkBytes, &kZero, output, c);
  WATCH(cudnnConvolutionBackwardFilter, dnn, &kOne, input, a, output, b, convolution,
        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, work, kWorkBytes, &kZero, filter, c);
  WATCH(cudnnTransformTensor, dnn, &kHalf, output, a, &kZero, spaced, b);
  WATCH(cudnnSoftmaxForward, dnn, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &kOne, output, a, &kZero, output,
        b);
  CHECK(cudnnDestroyConvolutionDescriptor(convolution));
  CHECK(cudnnDestroyFilterDescriptor(filter));
  for (cudnnTensorDescriptor_t tensor : {input, output, spaced}) CHECK(cudnnDestroyTensorDescriptor(tensor));
  CHECK(cudnnDestroy(dnn));
}

void use_cufft() {
  cufftHandle plans[4] = {};
  int lengths[] = {4, 8}, input[] = {4, 10}, output[] = {4, 12};
  CHECK(cufftPlan1d(&plans[0], 32, CUFFT_C2C, 3));
  CHECK(cufftPlan2d(&plans[1], 4, 16, CUFFT_R2C));
  CHECK(cufftPlan1d(&plans[2], 32, CUFFT_C2R, 2));
  CHECK(cufftPlanMany(&plans[3], 2, lengths, input, 2, 100, output, 1, 64, CUFFT_C2C, 2));
  for (const cufftHandle plan : plans) CHECK(cufftSetStream(plan, stream));
  WATCH(cufftExecC2C, plans[0], as<cufftComplex>(a), as<cufftComplex>(b), CUFFT_FORWARD);
  WATCH(cufftExecR2C, plans[1], a, as<cufftComplex>(b));
  WATCH(cufftExecR2C, plans[1], a, as<cufftComplex>(a));
  WATCH(cufftExecC2R, plans[2], as<cufftComplex>(a), b);
  WATCH(cufftExecC2C, plans[3], as<cufftComplex>(a), as<cufftComplex>(b), CUFFT_INVERSE);
  for (const cufftHandle plan : plans) CHECK(cufftDestroy(plan));
}

void use_curand() {
  curandGenerator_t generator = nullptr;
  CHECK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  CHECK(curandSetStream(generator, stream));
  WATCH(curandGenerateUniform, generator, a, 100);
  WATCH(curandGenerateNormalDouble, generator, as<double>(b), 50, 10, 1);
  CHECK(curandDestroyGenerator(generator));
}

void use_cusolver() {
  constexpr int kWorkFloats = kWorkBytes / sizeof(float);
  cusolverDnHandle_t solver = nullptr;
  CHECK(cusolverDnCreate(&solver));
  CHECK(cusolverDnSetStream(solver, stream));
  WATCH(cusolverDnSgetrf, solver, 6, 4, a, 8, work, as<int>(b), as<int>(c));
  WATCH(cusolverDnSpotrf, solver, kLower, 6, a, 8, work, kWorkFloats, as<int>(c));
  WATCH(cusolverDnSgeqrf, solver, 6, 4, a, 8, b, work, kWorkFloats, as<int>(c));
  WATCH(cusolverDnSsyevd, solver, CUSOLVER_EIG_MODE_VECTOR, kUpper, 5, a, 8, b, work, kWorkFloats, as<int>(c));
  WATCH(cusolverDnSgesvd, solver, 'S', 'A', 6, 4, a, 8, b, c, 7, d, 5, work, kWorkFloats, nullptr, as<int>(e));
  CHECK(cusolverDnDestroy(solver));
}

void use_cusparse() {
  const int structure[] = {0, 2, 3, 5, /* the columns: */ 0, 3, 1, 0, 2};
  int* indices = nullptr;
  CHECK(cudaMalloc(&indices, sizeof structure));
  CHECK(cudaMemcpyAsync(indices, structure, sizeof structure, cudaMemcpyHostToDevice, stream));
  cusparseHandle_t handle = nullptr;
  cusparseSpMatDescr_t sparse = nullptr;
  cusparseDnVecDescr_t x = nullptr, y = nullptr;
  cusparseDnMatDescr_t input = nullptr, output = nullptr;
  CHECK(cusparseCreate(&handle));
  CHECK(cusparseSetStream(handle, stream));
  CHECK(cusparseCreateCsr(&sparse, 3, 4, 5, indices, indices + 4, a, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  CHECK(cusparseCreateDnVec(&x, 4, b, CUDA_R_32F));
  CHECK(cusparseCreateDnVec(&y, 3, c, CUDA_R_32F));
  CHECK(cusparseCreateDnMat(&input, 4, 2, 5, b, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  CHECK(cusparseCreateDnMat(&output, 3, 2, 6, c, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  constexpr cusparseOperation_t kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
  WATCH(cusparseSpMV, handle, kAsItIs, &kOne, sparse, x, &kZero, y, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, work);
  WATCH(cusparseSpMM, handle, kAsItIs, kAsItIs, &kOne, sparse, input, &kZero, output, CUDA_R_32F,
        CUSPARSE_SPMM_ALG_DEFAULT, work);
  for (cusparseDnMatDescr_t matrix : {input, output}) CHECK(cusparseDestroyDnMat(matrix));
  for (cusparseDnVecDescr_t vector : {x, y}) CHECK(cusparseDestroyDnVec(vector));
  CHECK(cusparseDestroySpMat(sparse));
  CHECK(cusparseDestroy(handle));
  CHECK(cudaFree(indices));
}

}  // namespace

int main() {
  for (size_t i = 0; i < kWords; ++i) markers[i] = 2 + static_cast<float>(i * 7919 % 10007) / 10007;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaMalloc(&a, kWords * sizeof(float)));
  CHECK(cudaMalloc(&work, kWorkBytes));
  b = a + kWordsOfOperand, c = b + kWordsOfOperand, d = c + kWordsOfOperand, e = d + kWordsOfOperand;
  for (const auto use : {use_cublas, use_cublas_lt, use_cufft, use_curand, use_cusolver, use_cusparse, use_cudnn})
    use();
  CHECK(cudaFree(work));
  CHECK(cudaFree(a));
  CHECK(cudaStreamDestroy(stream));
}
