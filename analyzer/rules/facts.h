// What a rule knows about a finding. It stays data until the report is written, and only its own rule looks inside.
#pragma once

#include <any>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cuvet::rules {

enum class Severity : uint8_t { kNote, kWarning, kError };

struct CompilerRun;
struct Meeting;

struct Words {
  std::string message;
  std::string help;
  std::vector<std::string> details;
  // The message has device numbers, so the report should say which GPUs they stand for.
  bool names_devices = false;
  // Set for a finding that is usually harmless, which is then shown last and short. It is advice about all such
  // findings, and the summary gives it once.
  std::string_view advice_if_minor;
};

// Holds a rule's own struct. The struct must not point into the model or the trace, since it outlives both. It has
//   Words words() const;
// and may also have any of
//   void merge(const T& other);                 when two stacks or processes become one finding; else the first stands
//   void add_to_cause(Words& cause) const;      when it is folded under the finding that caused it
//   void regrade(Severity&, std::span<const CompilerRun> of_all_processes);
//   void meet(Meeting&);                        to read what other processes have published
class Facts {
 public:
  Facts() = default;
  template <class T>
    requires requires(const T& value) { value.words(); }
  Facts(T value) : value_(std::move(value)), hooks_(&kHooks<T>) {}  // NOLINT(google-explicit-constructor)

  template <class T>
  [[nodiscard]] bool is() const {
    return hooks_ == &kHooks<T>;
  }
  template <class T>
  T& as() {
    return std::any_cast<T&>(value_);
  }

  [[nodiscard]] Words words() const { return hooks_->words(value_); }
  void merge(const Facts& other) {
    if (other.hooks_ == hooks_) hooks_->merge(value_, other.value_);
  }
  void add_to_cause(Words& cause) const { hooks_->add_to_cause(value_, cause); }
  void regrade(Severity& severity, std::span<const CompilerRun> runs) { hooks_->regrade(value_, severity, runs); }
  void meet(Meeting& meeting) { hooks_->meet(value_, meeting); }

 private:
  struct Hooks {
    Words (*words)(const std::any&);
    void (*merge)(std::any&, const std::any&);
    void (*add_to_cause)(const std::any&, Words&);
    void (*regrade)(std::any&, Severity&, std::span<const CompilerRun>);
    void (*meet)(std::any&, Meeting&);
  };

  template <class T>
  struct HooksOf {
    static Words words(const std::any& value) { return std::any_cast<const T&>(value).words(); }
    static void merge(std::any& value, const std::any& other) {
      if constexpr (requires { &T::merge; }) std::any_cast<T&>(value).merge(std::any_cast<const T&>(other));
    }
    static void add_to_cause(const std::any& value, Words& cause) {
      if constexpr (requires { &T::add_to_cause; }) std::any_cast<const T&>(value).add_to_cause(cause);
    }
    static void regrade(std::any& value, Severity& severity, std::span<const CompilerRun> runs) {
      if constexpr (requires { &T::regrade; }) std::any_cast<T&>(value).regrade(severity, runs);
    }
    static void meet(std::any& value, Meeting& meeting) {
      if constexpr (requires { &T::meet; }) std::any_cast<T&>(value).meet(meeting);
    }
  };
  template <class T>
  static constexpr Hooks kHooks{HooksOf<T>::words, HooksOf<T>::merge, HooksOf<T>::add_to_cause, HooksOf<T>::regrade,
                                HooksOf<T>::meet};

  std::any value_;
  const Hooks* hooks_ = nullptr;
};

}  // namespace cuvet::rules
