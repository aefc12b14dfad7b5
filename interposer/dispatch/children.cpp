// The hooks on exec and spawn. They put back what a child needs to be recorded when the program left it out of the
// child's environment. They may run between vfork and exec, so they take no lock and use no allocator.
#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>

#include "interposer/support/settings.h"
#include "interposer/writer/writers.h"

namespace cuvet::interposer {
namespace {

using Strings = char* const*;

// Past this many variables the copy might not fit the small stack of a vfork child, and gets pages of its own.
constexpr size_t kMaxVariablesOnStack = 4096;

const char* value_in(const char* entry, const char* name) {
  const size_t length = std::strlen(name);
  return std::strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : nullptr;
}

size_t index_of(Strings environment, size_t count, const char* name) {
  size_t index = 0;
  while (index < count && value_in(environment[index], name) == nullptr) ++index;
  return index;
}

template <class Start>
int with_cuvet(Strings environment, Start start) {
  size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  const Settings& own = settings();
  if (own.trace_directory == nullptr) return start(environment);

  // A child with a trace directory of its own belongs to another cuvet.
  const size_t trace = index_of(environment, count, "CUVET_TRACE");
  if (trace < count && std::strcmp(value_in(environment[trace], "CUVET_TRACE"), own.trace_directory) != 0) {
    return start(environment);
  }

  const size_t size = (count + std::size(own.inherited) + 2) * sizeof(char*);
  const bool is_mapped = count > kMaxVariablesOnStack;
  auto** copy = static_cast<char**>(is_mapped ? map_pages(size) : alloca(size));
  if (copy == nullptr) return start(environment);
  for (size_t i = 0; i < count; ++i) copy[i] = environment[i];
  const Inherited test{kRunningTestVariable, running_test};
  for (size_t i = 0; i <= std::size(own.inherited); ++i) {
    const Inherited& variable = i < std::size(own.inherited) ? own.inherited[i] : test;
    if (variable.value == nullptr) continue;
    const size_t index = index_of(copy, count, variable.name);
    const char* old = index < count ? value_in(copy[index], variable.name) : "";
    if (index < count && (!variable.is_list || std::strstr(old, variable.value) != nullptr)) continue;
    auto* entry =
        static_cast<char*>(alloca(std::strlen(variable.name) + std::strlen(variable.value) + std::strlen(old) + 3));
    char* end = stpcpy(stpcpy(entry, variable.name), "=");
    // Other preloads stay in front of ours; the simulator goes in front of other library folders.
    const bool ours_first = std::string_view(variable.name) == "LD_LIBRARY_PATH";
    end = stpcpy(end, ours_first ? variable.value : old);
    stpcpy(stpcpy(end, old[0] == 0 ? "" : ":"), ours_first ? old : variable.value);
    copy[index] = entry;
    if (index == count) ++count;
  }
  copy[count] = nullptr;
  const int result = start(copy);
  if (const KeepErrno keep; is_mapped) munmap(static_cast<void*>(copy), size);
  return result;
}

template <class Exec>
int replace_image(Strings environment, Exec exec) {
  mark_ending(trace::Ending::kExec);
  const int result = with_cuvet(environment, exec);
  mark_ending(trace::Ending::kNotSeen);
  return result;
}

using Exec = int(const char*, Strings, Strings);

int exec_file(const char* path, Strings arguments, Strings environment) {
  return replace_image(environment, [&](Strings full) { return CUVET_NEXT(execve)(path, arguments, full); });
}

int exec_on_path(const char* file, Strings arguments, Strings environment) {
  return replace_image(environment, [&](Strings full) { return CUVET_NEXT(execvpe)(file, arguments, full); });
}

int exec_list(Exec* exec, const char* file, const char* first, va_list rest, bool ends_with_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* argument = first; argument != nullptr; argument = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) arguments[i] = va_arg(rest, char*);
  return exec(file, arguments, ends_with_environment ? va_arg(rest, Strings) : environ);
}

}  // namespace
}  // namespace cuvet::interposer

using namespace cuvet::interposer;

#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, Strings arguments, Strings environment) noexcept {
  return exec_file(path, arguments, environment);
}
int execv(const char* path, Strings arguments) noexcept { return exec_file(path, arguments, environ); }
int execvp(const char* file, Strings arguments) noexcept { return exec_on_path(file, arguments, environ); }
int execvpe(const char* file, Strings arguments, Strings environment) noexcept {
  return exec_on_path(file, arguments, environment);
}

int fexecve(int file, Strings arguments, Strings environment) noexcept {
  return replace_image(environment, [&](Strings full) { return CUVET_NEXT(fexecve)(file, arguments, full); });
}

#define CUVET_EXEC_LIST(name, exec, ends_with_environment)                        \
  int name(const char* file, const char* first, ...) noexcept {                   \
    va_list rest;                                                                 \
    va_start(rest, first);                                                        \
    const int result = exec_list(exec, file, first, rest, ends_with_environment); \
    va_end(rest);                                                                 \
    return result;                                                                \
  }
CUVET_EXEC_LIST(execl, exec_file, false)
CUVET_EXEC_LIST(execle, exec_file, true)
CUVET_EXEC_LIST(execlp, exec_on_path, false)

#define CUVET_SPAWN(name)                                                                                              \
  int name(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,                                    \
           const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {                              \
    return with_cuvet(                                                                                                 \
        environment, [&](Strings full) { return CUVET_NEXT(name)(pid, file, actions, attributes, arguments, full); }); \
  }
CUVET_SPAWN(posix_spawn)
CUVET_SPAWN(posix_spawnp)
}
#pragma GCC visibility pop
