// When this library finds itself loaded into a CUDA compiler, it records the whole process as one call. That works
// however the compiler was started, and any other program pays for one comparison of its name.
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "interposer/features/compilers/relay.h"
#include "interposer/features/state.h"
#include "interposer/support/settings.h"

namespace cuvet::interposer {
namespace {

using trace::Encoding;
using trace::RecordKind;
using Words = std::span<char* const>;

// Keeps the ptxas that nvcc starts from being reported a second time.
constexpr std::string_view kInsideCompiler = "CUVET_INSIDE_COMPILER=1";
constexpr uint32_t kFunctionId = 1;
constexpr int kMaxAncestors = 32;

bool is_any(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// Matches clang and clang++, also with a version as in clang++-18, but not tools such as clang-tidy.
bool is_clang(std::string_view name) {
  const size_t dash = name.find('-');
  const bool is_plain =
      dash == std::string_view::npos || name.find_first_not_of("0123456789.", dash + 1) == std::string_view::npos;
  return is_plain && is_any(name.substr(0, dash), {"clang", "clang++"});
}

bool is_cuda_compile(std::string_view name, Words arguments) {
  const auto has = [&](auto test) { return std::ranges::any_of(arguments, test); };
  const auto means_cuda = [](std::string_view word) {
    return is_any(word, {"cuda", "-xcuda"}) || word.ends_with(".cu") || word.starts_with("--cuda-");
  };
  const auto only_asks = [](std::string_view word) {
    return is_any(word,
                  {"--version", "-V", "--help", "-h", "--list-gpu-arch", "--list-gpu-code", "--dryrun", "-dryrun"});
  };
  // Triton has a second ptxas for newer GPUs.
  if (!is_any(name, {"nvcc", "nvc++", "nvc", "ptxas", "ptxas-blackwell"}) && !(is_clang(name) && has(means_cuda)))
    return false;
  return arguments.size() > 1 && !has(only_asks);
}

Words environment() {
  size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  return {environ, count};
}

// This avoids setenv, because the compiler may be a bash script, and bash has a setenv of its own that does not work
// before main().
void mark_descendants() {
  const Words old = environment();
  char** longer = map_zeroed<char*>(old.size() + 2);
  if (longer == nullptr) return;
  *std::ranges::copy(old, longer).out = const_cast<char*>(kInsideCompiler.data());
  environ = longer;
}

struct Starter {
  Text name;
  uint64_t pid = 0;
};

bool only_passes_on(std::string_view name) { return is_any(name, {"sh", "dash", "bash", "ccache", "nvcc_wrapper"}); }
bool is_make(std::string_view name) { return is_any(name, {"make", "gmake"}); }

// Finds who wanted the compile: the nearest ancestor that is not a shell or a wrapper. With a recursive make it is the
// outermost one, since that is all one build.
Starter find_starter() {
  Starter starter;
  auto pid = static_cast<uint64_t>(getppid());
  for (int depth = 0; depth < kMaxAncestors; ++depth) {
    char status[256] = {};
    const int file = open((Text() << "/proc/" << pid << "/stat").c_str(), O_RDONLY | O_CLOEXEC);
    const bool is_read = file >= 0 && read(file, status, sizeof status - 1) > 0;
    close(file);
    const char* begin = std::strchr(status, '(');
    const char* end = std::strrchr(status, ')');
    if (!is_read || begin == nullptr || end == nullptr) break;
    const std::string_view name(begin + 1, end);
    if (name == "cuvet" && depth > 0) break;
    if (!is_make(starter.name.view()) || is_make(name)) starter = {Text() << name, pid};
    if (!only_passes_on(name) && !is_make(name)) break;
    pid = std::strtoull(end + std::size(") S"), nullptr, 10);
  }
  return starter;
}

void write_entry(Thread& thread, const char* name, Words arguments) {
  static constexpr trace::FieldSpec kFields[] = {{"command", "", Encoding::kStringList},
                                                 {"directory", "", Encoding::kString},
                                                 {"starter", "", Encoding::kString},
                                                 {"starter_pid", "", Encoding::kUnsigned}};
  thread.process().definitions.describe_function(
      Lock(), kFunctionId, {.symbol = name, .name = name, .library = trace::Library::kCompiler, .fields = kFields});
  Payload& payload = thread.payload.start().number(kFunctionId).number(0).number(arguments.size());
  for (const char* word : arguments) payload.number(thread.string_id(word));
  char directory[PATH_MAX];
  payload.number(getcwd(directory, sizeof directory) == nullptr ? 0 : thread.string_id(directory));
  const Starter starter = find_starter();
  payload.number(thread.string_id(starter.name.view())).number(starter.pid);
  thread.lane.append(RecordKind::kEnter, payload.number(thread.advance_to(thread.process().clock.now())));
}

// The result is the exit status, or 256 times the signal that ended the compiler or made it give up.
void write_exit(Thread& thread, int status, const Relay& relay) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : status != 0 ? relay.interruption() : 0;
  const int result = signal != 0 ? signal << 8 : WEXITSTATUS(status);
  const std::span<const char> output = relay.output();
  if (result != 0 && !output.empty())
    thread.remark(trace::RemarkKind::kCompilerLog, thread.string_id({output.data(), output.size()}));
  thread.payload.start().number(thread.advance_to(thread.process().clock.now())).number(static_cast<uint64_t>(result));
  thread.lane.append(RecordKind::kExit, thread.payload);
  mark_ending(trace::Ending::kExit);
}

void watch_compiler(int count, char** words) {
  // When the compiler is a script, this is the script's path, whereas the first argument is its interpreter.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (path == nullptr || count < 1) return;
  const char* slash = std::strrchr(path, '/');
  const char* file_name = slash == nullptr ? path : slash + 1;
  const std::string_view name = file_name;
  if (!name.starts_with("nvc") && !name.starts_with("clang") && !name.starts_with("ptxas")) return;

  const Words all(words, static_cast<size_t>(count));
  const auto script = std::ranges::find(all, std::string_view(path));
  const Words arguments = script != all.end() ? Words(script, all.end()) : all;
  if (!is_cuda_compile(name, arguments) || settings().trace_directory == nullptr) return;
  if (const Words variables = environment(); std::ranges::find(variables, kInsideCompiler) != variables.end()) return;

  const KeepErrno keep;
  Relay relay;
  if (!relay.split()) return mark_descendants();
  Thread* thread = recording_thread();
  if (thread != nullptr) write_entry(*thread, file_name, arguments);
  const int status = relay.run();
  if (thread != nullptr) write_exit(*thread, status, relay);
  Relay::end(status);
}

// Not marked as a constructor: link-time optimisation merges those, and drops the arguments that the loader passes.
[[gnu::used, gnu::section(".init_array")]] void (*run_at_load)(int, char**) = watch_compiler;

}  // namespace
}  // namespace cuvet::interposer
