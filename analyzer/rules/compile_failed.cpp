// See docs/rules/compile-failed.md.
#include <algorithm>
#include <csignal>
#include <set>

#include "analyzer/rules/compilations.h"
#include "analyzer/rules/compiler_runs.h"
#include "analyzer/rules/rule.h"
#include "analyzer/text/escape.h"
#include "analyzer/text/strings.h"
#include "analyzer/toolchain/compile_log.h"
#include "analyzer/toolchain/known_causes.h"

namespace cuvet::rules {
namespace {

using toolchain::CompileError;
using trace::Library;

constexpr size_t kMaxErrors = 5;
constexpr size_t kMaxAwaited = 1024;
constexpr size_t kMaxCommandLength = 4000;
constexpr size_t kMaxQuotedLength = 200;
constexpr uint32_t kNvrtcCancelled = 16;

bool is_compile_failure(const Step& step) {
  const trace::Call& call = *step.call;
  if (!call.failed() || step.node) return false;
  if (call.function->library == Library::kCompiler) return true;
  if (call.function->name == "nvJitLinkCreate") return true;
  if (call.function->library != Library::kDriver)
    return call.function->call_class == trace::CallClass::kCompile && call.number(trace::Role::kTarget) != 0;
  switch (call.result) {
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND: return true;
    default: return false;
  }
}

// The program itself gave up on the compiler, as ninja does when it is interrupted.
bool was_cancelled(const trace::Call& call) {
  if (call.function->library != Library::kCompiler)
    return call.function->library == Library::kNvrtc && call.result == kNvrtcCancelled;
  const auto signal = static_cast<int>(call.result >> 8);
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE;
}

bool links(const trace::Call& call) { return call.function->name.ends_with("LinkComplete"); }

std::string command_text(const std::vector<std::string>& words) {
  return text::cleaned(text::shell_command(words), kMaxCommandLength);
}

std::string_view line_of(std::string_view text, int number) {
  while (--number > 0 && !text.empty()) text::take_line(text);
  return text::take_line(text);
}

// Adds the name before the first parenthesis that follows each `marker`.
void add_kernel_names(std::string_view text, std::string_view marker, std::set<std::string>& names) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$'; };
  while (!(text = text::after(text, marker)).empty()) {
    for (std::string_view rest = text.substr(0, 4096); text::contains(rest, "("); rest = text::after(rest, "(")) {
      std::string_view name = rest.substr(0, rest.find('('));
      name = name.substr(0, name.find_last_not_of(" \t\r\n") + 1);
      name.remove_prefix(
          static_cast<size_t>(std::find_if_not(name.rbegin(), name.rend(), is_letter).base() - name.begin()));
      if (name.ends_with("__")) continue;  // an attribute, such as __launch_bounds__
      names.emplace(name);
      break;
    }
  }
}

Compilation accepted(Compilation compilation) {
  std::erase_if(compilation.inputs, [](const Input& input) { return input.was_refused; });
  return compilation;
}

// Enough of a compile to tell whether a later one is another try at it.
struct Attempt {
  bool is_source = false;
  Input first;
  std::set<std::string> kernels;

  [[nodiscard]] bool is_retried_by(const Attempt& later) const {
    if (is_source != later.is_source) return false;
    if (first.text + first.image != 0 && first.text == later.first.text && first.image == later.first.image)
      return true;
    if (kernels.empty() || later.kernels.empty()) return !is_source || first.name == later.first.name;
    return std::ranges::find_first_of(kernels, later.kernels) != kernels.end();
  }
};

struct QuotedError {
  CompileError error;
  std::string source_line;  // empty if the source is not in the trace
};

struct FailedCompile {
  Library compiler = Library::kDriver;
  std::string function;
  std::string first_error;
  bool is_link = false;
  std::string input;
  std::vector<std::string> options;
  std::optional<CompilerRun> subprocess;
  std::vector<QuotedError> errors;
  size_t errors_in_log = 0;
  std::optional<toolchain::KnownCause> known;
  bool was_made_good = false;

  void regrade(Severity& severity, std::span<const CompilerRun> runs) {
    was_made_good = severity == Severity::kError && subprocess && is_made_good(*subprocess, runs);
    if (was_made_good) severity = Severity::kNote;
  }

  [[nodiscard]] Words words() const {
    Words words = subprocess ? words_of_subprocess(subprocess->command) : words_of_call();
    for (const auto& [error, source_line] : errors) {
      words.details.push_back(toolchain::to_string(error));
      if (!source_line.empty()) words.details.push_back(fmt::format("{:>6} | {}", error.line, source_line));
    }
    if (errors_in_log > errors.size())
      words.details.push_back(fmt::format("the log has {}", counted(errors_in_log, "error")));
    if (known) words.details.push_back("cause: " + known->cause), words.help = known->fix;
    if (was_made_good) words.details.emplace_back("the program went on, and a later compile succeeded");
    return words;
  }

  [[nodiscard]] Words words_of_subprocess(const toolchain::CompileCommand& command) const {
    Words words{fmt::format("{} failed: {}", function, first_error),
                "run the command by hand to see all that it prints; `cuvet doctor` checks the toolchain",
                {"command: " + command_text(command.words)}};
    if (!command.directory.empty()) words.details.push_back("run in " + command.directory);
    if (!command.starter.empty()) words.details.push_back("started by " + command.starter);
    if (command.is_probe()) words.details.emplace_back("this compile only tests what the compiler accepts");
    return words;
  }

  [[nodiscard]] Words words_of_call() const {
    const std::string_view who = compiler == Library::kNvrtc     ? "NVRTC"
                                 : compiler == Library::kJitLink ? "nvJitLink"
                                                                 : "the driver";
    Words words{fmt::format("{} cannot {} {}: {}", who, is_link ? "link" : "compile",
                            input.empty() ? "the code" : fmt::format("`{}`", input), first_error),
                "correct the code; `cuvet dump --sources DIR` writes out what was compiled, with the whole log"};
    if (!options.empty()) words.details.push_back("options: " + command_text(options));
    return words;
  }
};

std::optional<CompiledLine> first_error_line(const std::string& log, const toolchain::CompileCommand& command) {
  const std::vector<CompileError> errors = toolchain::first_errors(log, 1);
  if (errors.empty() || errors.front().file.empty()) return std::nullopt;
  const CompileError& first = errors.front();
  return CompiledLine{first.file.starts_with('/') ? first.file : command.directory + "/" + first.file,
                      static_cast<uint32_t>(first.line)};
}

class CompileFailed : public Rule {
 public:
  explicit CompileFailed(const Setting& setting)
      : Rule(setting), kernels_(setting.kernels), compilations_(model.definitions()) {}

  [[nodiscard]] Operations interests() const override { return only<decode::Create, decode::Destroy, decode::Other>(); }

  void inspect(const Step& step) override {
    if (step.node) return;
    const Compilation* compilation = compilations_.follow(*step.call);
    if (step.call->succeeded()) {
      // An input that a linker takes proves little; the link does.
      if (compilation != nullptr && !awaited_.empty() && !adds_link_input(*step.call))
        note_success(step, attempt_of(accepted(*compilation)));
    } else if (is_compile_failure(step) && !is_explained(step)) {
      if (compilation == nullptr) compilation = compilations_.library_of(*step.call);
      note_failure(step, compilation != nullptr ? *compilation : Compilation{step.call->function->library});
    }
  }

  void grade(Observation& observation, Circumstances& circumstances) override {
    // A library may well expect the failure, and the user cannot see whether it does.
    const Caller& caller = circumstances.caller_of(observation.site);
    if (caller.party == Party::kNvidia && caller.owner != "NVRTC") observation.at_most(Severity::kWarning);
  }

 private:
  void note_failure(const Step& step, const Compilation& compilation) {
    const std::string& log = log_of(*step.call, model.definitions());
    std::vector<CompileError> errors = toolchain::first_errors(log, kMaxErrors);
    // The driver's log ends by repeating the result, and gives advice that cuvet has already followed.
    std::erase_if(errors, [](const CompileError& error) { return error.message.starts_with("Returning "); });
    for (CompileError& error : errors)
      error.message.resize(std::min(error.message.size(), error.message.find(", to get more information")));
    const std::string subject = errors.empty() ? result_text(step.site) : errors.front().message;
    const ObservationId id = report(step, std::hash<std::string>()(subject), [&](Observation& observation) {
      FailedCompile failed = facts_of(*step.call, compilation, errors);
      failed.first_error = observation.claim.subject = subject;
      failed.errors_in_log = toolchain::count_errors(log);
      failed.known = toolchain::known_cause(log + "\n" + result_text(step.site));
      if (was_cancelled(*step.call) || (failed.subprocess && failed.subprocess->command.is_probe()))
        observation.at_most(Severity::kNote);
      if (failed.subprocess) observation.claim.compiled_line = first_error_line(log, failed.subprocess->command);
      for (const Object* object : step.handles) add_history(observation, model, *object);
      return failed;
    });
    if (awaited_.size() < kMaxAwaited) awaited_.push_back({id, step.site.scopes, attempt_of(compilation)});
  }

  void note_success(const Step& step, const Attempt& success) {
    std::erase_if(awaited_, [&](const auto& failure) {
      if (!failure.attempt.is_retried_by(success)) return false;
      const auto [note, is_new] = notes_.try_emplace(failure.id);
      if (is_new) {
        Observation retried = reporter[failure.id];
        retried.at_most(Severity::kNote);
        retried.tally = {};
        retried.related.push_back({"a later try", "compiled", step.site});
        note->second = reporter.add(std::move(retried));
      }
      reporter[failure.id].tally.take_back(failure.scopes, 1);
      reporter[note->second].tally.add(failure.scopes);
      return true;
    });
  }

  [[nodiscard]] FailedCompile facts_of(const trace::Call& call, const Compilation& compilation,
                                       const std::vector<CompileError>& errors) const {
    FailedCompile failed{compilation.compiler, call.function->name};
    failed.is_link = links(call) || call.function->name == "nvJitLinkCreate";
    failed.options = compilation.options;
    if (compilation.compiler == Library::kCompiler) failed.subprocess = compiler_run_of(call, model.definitions());
    if (!compilation.inputs.empty() && !failed.is_link)
      failed.input = (failed.compiler == Library::kNvrtc ? compilation.inputs.front() : compilation.inputs.back()).name;
    for (const CompileError& error : errors) {
      const Input* input = error.line == 0 ? nullptr : input_named(call, compilation, error.file);
      const std::string source = input == nullptr ? "" : text_of(*input);
      failed.errors.push_back({error, text::cleaned(line_of(source, error.line), kMaxQuotedLength)});
    }
    return failed;
  }

  static const Input* input_named(const trace::Call& call, const Compilation& compilation, const std::string& file) {
    if (compilation.inputs.empty()) return nullptr;
    // A link's log does not say which of several inputs a line is in.
    if (compilation.compiler != Library::kNvrtc)
      return links(call) && compilation.inputs.size() > 1 ? nullptr : &compilation.inputs.back();
    const auto found =
        std::ranges::find(compilation.inputs, file, [](const Input& input) { return text::cleaned(input.name); });
    if (found != compilation.inputs.end()) return &*found;
    return file == "default_program" ? compilation.inputs.data() : nullptr;
  }

  [[nodiscard]] std::string text_of(const Input& input) const {
    if (input.image == 0) return model.definitions().strings[input.text];
    std::string image = kernels_.stored_image(input.image);
    return is_text(image) ? image : "";
  }

  [[nodiscard]] Attempt attempt_of(const Compilation& compilation) const {
    Attempt attempt{compilation.compiler == Library::kNvrtc};
    if (compilation.inputs.empty()) return attempt;
    attempt.first = compilation.inputs.front();
    for (const Input& input : std::span(compilation.inputs).first(attempt.is_source ? 1 : compilation.inputs.size()))
      add_kernel_names(text_of(input), attempt.is_source ? "__global__" : ".entry", attempt.kernels);
    return attempt;
  }

  struct Failure {
    ObservationId id;
    model::ScopePath scopes;
    Attempt attempt;
  };

  accesses::KernelFacts& kernels_;
  Compilations compilations_;
  std::vector<Failure> awaited_;
  std::map<ObservationId, ObservationId> notes_;  // for each error, the note that its retried failures move to
};

}  // namespace

std::unique_ptr<Rule> make_compile_failed(const Setting& setting) { return make<CompileFailed>(setting); }

}  // namespace cuvet::rules
