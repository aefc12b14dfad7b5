// Reads CUVET_OPTIONS, which lets users set options when a job launcher or a test runner controls the command line.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "trace/reader/error.h"
#include "ui/cli/option_table.h"

namespace cuvet::cli {
namespace {

[[noreturn]] void refuse(const std::string& reason) { throw trace::Error("CUVET_OPTIONS: " + reason); }

// Quotes and backslashes work as in a shell. Nothing is expanded.
std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      is_in_word = false;
      continue;
    }
    if (c == '\\' && next == '\n' && quote != '\'') {
      ++i;
      continue;
    }
    if (!is_in_word) words.emplace_back();
    is_in_word = true;
    if (c == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      words.back() += text[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) refuse(fmt::format("the quote {} is not closed", quote));
  return words;
}

bool holds(const std::vector<std::string>& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

std::vector<std::string> words_from_environment(std::span<const OptionSpec> options) {
  const char* text = std::getenv("CUVET_OPTIONS");
  if (text == nullptr) return {};
  // This command's own options are searched first, since they decide whether an option takes a value.
  std::vector<OptionSpec> all(options.begin(), options.end());
  for (const CommandSpec& command : describe_commands())
    all.insert(all.end(), command.options.begin(), command.options.end());

  const std::vector<std::string> words = split_words(text);
  std::vector<std::string> taken;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-')) refuse(fmt::format("`{}` is no option; put a value with spaces in quotes", word));
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const auto is_named = [&](const OptionSpec& option) { return holds(option.names, name); };
    const auto known = std::ranges::find_if(all, is_named);
    if (known == all.end()) refuse(fmt::format("no command has the option {}", name));
    const bool is_ours = std::ranges::any_of(options, is_named);
    if (known->value_name.empty()) {
      if (is_ours) taken.push_back(word);
      continue;
    }
    if (word == name && i + 1 == words.size()) refuse(fmt::format("{} needs a value: {}", name, known->value_name));
    const std::string value = word == name ? words[++i] : word.substr(name.size() + (is_long ? 1 : 0));
    const auto takes_value = [&](const OptionSpec& option) {
      return is_named(option) && (option.choices.empty() || holds(option.choices, value));
    };
    if (std::ranges::none_of(all, takes_value))
      refuse(fmt::format("{} takes {}, not `{}`", name, known->value_name, value));
    // Skip a value that only another command accepts: `dump` has --format too, but must ignore `--format sarif`.
    if (std::ranges::any_of(options, takes_value)) taken.insert(taken.end(), {name, value});
  }
  return taken;
}

}  // namespace cuvet::cli
