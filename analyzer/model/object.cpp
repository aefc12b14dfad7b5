#include "analyzer/model/object.h"

namespace cuvet::model {
namespace {

struct Words {
  std::string_view prefix;
  std::string_view noun;
};

// In the order of Kind.
constexpr std::array<Words, decode::kKindCount> kWords = {{
    {"M", "memory"},
    {"C", "context"},
    {"GC", "green context"},
    {"S", "stream"},
    {"E", "event"},
    {"Mod", "module"},
    {"Lib", "library"},
    {"K", "kernel"},
    {"Link", "link state"},
    {"A", "array"},
    {"MA", "mipmapped array"},
    {"Tex", "texture object"},
    {"Surf", "surface object"},
    {"TexRef", "texture reference"},
    {"Pool", "memory pool"},
    {"H", "physical memory handle"},
    {"XM", "external memory object"},
    {"XS", "external semaphore"},
    {"G", "graph"},
    {"X", "executable graph"},
    {"R", "graphics resource"},
    {"P", "NVRTC program"},
    {"J", "nvJitLink handle"},
    {"Blas", "cuBLAS handle"},
    {"BlasLt", "cuBLASLt handle"},
    {"Dnn", "cuDNN handle"},
    {"Plan", "cuFFT plan"},
    {"Rand", "cuRAND generator"},
    {"Solver", "cuSOLVER handle"},
    {"Sparse", "cuSPARSE handle"},
}};

// In the order of MemoryKind.
constexpr std::array<std::string_view, 12> kMemoryNouns = {
    "device memory",          "managed memory", "pinned memory",   "registered memory",
    "registered memory",      "pool memory",    "graph memory",    "IPC memory",
    "reserved address range", "mapped memory",  "global variable", "external memory",
};

}  // namespace

std::string short_name(Name name) {
  return std::string(kWords[static_cast<size_t>(name.kind)].prefix) + std::to_string(name.number);
}

std::string_view noun_of(Kind kind, MemoryKind memory) {
  return kind == Kind::kMemory ? kMemoryNouns[static_cast<size_t>(memory)] : kWords[static_cast<size_t>(kind)].noun;
}

}  // namespace cuvet::model
