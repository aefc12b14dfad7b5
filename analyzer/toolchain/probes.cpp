#include "analyzer/toolchain/probes.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <array>
#include <filesystem>
#include <map>

#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "analyzer/toolchain/child.h"

namespace cuvet::toolchain {
namespace {

// The child reports one "key value" line at a time, so that what it learned before a crash is kept. The marker
// tells these lines from whatever the library prints.
constexpr std::string_view kMarker = "cuvet-probe ";
constexpr int kNoSuchFunction = -1000;

template <typename Value>
void tell(std::string_view key, const Value& value) {
  fmt::print("\n{}{} {}\n", kMarker, key, text::cleaned(fmt::to_string(value), 4096));
  std::fflush(stdout);
}

// The lines that the child reported, as the parent reads them.
class Answers {
 public:
  explicit Answers(std::string_view output) {
    while (!output.empty()) {
      const std::string_view line = text::after(text::take_line(output), kMarker);
      values_[std::string(line.substr(0, line.find(' ')))].emplace_back(text::after(line, " "));
    }
  }

  const std::vector<std::string>& all(const std::string& key) { return values_[key]; }
  std::string last(const std::string& key) { return all(key).empty() ? "" : all(key).back(); }
  int number(const std::string& key) { return static_cast<int>(std::strtol(last(key).c_str(), nullptr, 10)); }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// A library that the child has loaded. Its handles are passed as pointers and its enums as ints, so that no CUDA header
// is needed.
struct Library {
  void* handle;

  template <typename Result, typename... Arguments>
  Result call_or(Result fallback, const char* name, Arguments... arguments) const {
    tell("call", name);
    const auto function = reinterpret_cast<Result (*)(Arguments...)>(dlsym(handle, name));
    return function ? function(arguments...) : fallback;
  }

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    return call_or(kNoSuchFunction, name, arguments...);
  }
};

Answers run_probe(const std::string& name, std::chrono::seconds limit, void (*ask)(const Library&),
                  LibraryProbe& probe) {
  const auto load_and_ask = [&] {
    tell("call", "its start-up code");
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      link_map* map = nullptr;
      if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) tell("path", map->l_name);
      if (ask) ask({handle});
    } else {
      tell("load-error", dlerror());
    }
    tell("done", 1);
  };
  const ChildResult child = run_forked(load_and_ask, limit);
  Answers answers(child.output);
  probe.path = answers.last("path");
  probe.load_error = answers.last("load-error");
  probe.is_missing = probe.load_error.starts_with(name + ": cannot open shared object file: No such file");
  if (!answers.number("done")) probe.breakdown = fmt::format("{} in {}", child.what_happened(), answers.last("call"));
  return answers;
}

void ask_driver(const Library& driver) {
  const auto call = [&](const char* name, auto... arguments) {
    const int result = driver.call(name, arguments...);
    if (result == 0) return true;
    tell("failed-call", name);
    tell("result", result);
    const char* text = result == kNoSuchFunction ? "no such function" : nullptr;
    if (!text) driver.call("cuGetErrorName", result, &text);
    if (text) tell("result-name", text);
    return false;
  };
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;

  if (int version = 0; driver.call("cuDriverGetVersion", &version) == 0 && version > 0) {
    tell("version", Version{version / 1000, version % 1000 / 10}.text());
  }
  int count = 0;
  if (!call("cuInit", 0U) || !call("cuDeviceGetCount", &count)) return;
  for (int index = 0; index < count; ++index) {
    int device = 0;
    Version capability;
    size_t memory = 0;
    std::array<char, 256> name{};
    if (!call("cuDeviceGet", &device, index) || !call("cuDeviceGetName", name.data(), int{name.size() - 1}, device) ||
        !call("cuDeviceGetAttribute", &capability.major, kCapabilityMajor, device) ||
        !call("cuDeviceGetAttribute", &capability.minor, kCapabilityMinor, device) ||
        !call("cuDeviceTotalMem_v2", &memory, device)) {
      return;
    }
    tell("gpu", fmt::format("{} {} {}", capability.major * 10 + capability.minor, memory >> 20, name.data()));
  }
}

// Reads a text that NVRTC gives in two calls, for its size and then its bytes.
std::string program_text(const Library& nvrtc, void* program, const std::string& function) {
  size_t size = 0;
  if (nvrtc.call((function + "Size").c_str(), program, &size) != 0) return "";
  std::string text(size, '\0');
  nvrtc.call(function.c_str(), program, text.data());
  return text;
}

// NVRTC opens libnvrtc-builtins by name, which fails when the two lie off the library path, as in Python packages.
// Those packages load it first themselves, and so do we.
void load_builtins_beside(const Library& nvrtc, const Version& version) {
  link_map* map = nullptr;
  if (dlinfo(nvrtc.handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  const auto builtins = std::filesystem::path(map->l_name).replace_filename("libnvrtc-builtins.so." + version.text());
  dlopen(builtins.c_str(), RTLD_LAZY);
}

void ask_nvrtc(const Library& nvrtc) {
  if (Version version; nvrtc.call("nvrtcVersion", &version.major, &version.minor) == 0) {
    tell("version", version.text());
    load_builtins_beside(nvrtc, version);
  }
  if (int count = 0; nvrtc.call("nvrtcGetNumSupportedArchs", &count) == 0 && count > 0) {
    std::vector<int> architectures(count);
    if (nvrtc.call("nvrtcGetSupportedArchs", architectures.data()) == 0) {
      for (const int architecture : architectures) tell("architecture", architecture);
    }
  }

  const char* source = "__global__ void scale(float* data) { data[threadIdx.x] *= 2; }";
  void* program = nullptr;
  int result = nvrtc.call("nvrtcCreateProgram", &program, source, "test.cu", 0, nullptr, nullptr);
  if (result == 0) result = nvrtc.call("nvrtcCompileProgram", program, 0, nullptr);
  tell("result", result);
  if (result == 0) {
    const std::string ptx = program_text(nvrtc, program, "nvrtcGetPTX");
    if (const auto version = Version::parse(text::after(ptx, ".version "))) tell("ptx-version", version->text());
    return;
  }
  for (const std::string& line : text::split(program_text(nvrtc, program, "nvrtcGetProgramLog"), '\n'))
    tell("log", line);
  if (const char* name = nvrtc.call_or<const char*>(nullptr, "nvrtcGetErrorString", result)) tell("log", name);
}

}  // namespace

LibraryProbe probe_library(const std::string& library, std::chrono::seconds limit) {
  LibraryProbe probe;
  run_probe(library, limit, nullptr, probe);
  return probe;
}

DriverProbe probe_driver(const std::string& library, std::chrono::seconds limit) {
  DriverProbe probe;
  Answers answers = run_probe(library, limit, ask_driver, probe);
  probe.cuda_version = Version::parse(answers.last("version"));
  probe.result = answers.number("result");
  probe.result_name = answers.last("result-name");
  probe.failed_call = answers.last("failed-call");
  for (const std::string& line : answers.all("gpu")) {
    const std::string_view rest = text::after(line, " ");
    const size_t mebibytes = text::leading_number(rest).value_or(0);
    probe.gpus.push_back(
        {std::string(text::after(rest, " ")), text::leading_number(line).value_or(0), mebibytes << 20});
  }
  return probe;
}

NvrtcProbe probe_nvrtc(const std::string& library, std::chrono::seconds limit) {
  NvrtcProbe probe;
  Answers answers = run_probe(library, limit, ask_nvrtc, probe);
  probe.version = Version::parse(answers.last("version"));
  probe.ptx_version = Version::parse(answers.last("ptx-version"));
  for (const std::string& line : answers.all("architecture")) {
    probe.architectures.push_back(text::leading_number(line).value_or(0));
  }
  probe.result = answers.number("result");
  probe.log = fmt::format("{}", fmt::join(answers.all("log"), "\n"));
  return probe;
}

}  // namespace cuvet::toolchain
