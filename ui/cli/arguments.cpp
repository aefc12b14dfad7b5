#include "ui/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "trace/reader/error.h"
#include "ui/cli/option_table.h"

namespace cuvet::cli {

struct Arguments::State {
  CLI::App app;
  std::vector<std::string> words;
  std::vector<std::string>* program = nullptr;
  std::vector<OptionSpec> options;
  bool only_describes = false;

  void declare(const std::string& names, const std::string& value_name, const std::string& help,
               const std::vector<std::string>& choices = {}) {
    options.push_back({CLI::detail::split(names, ','), value_name, choices, help});
  }
};

Arguments::Arguments(const std::string& command, const std::string& summary, std::vector<std::string> words)
    : state_(std::make_unique<State>()) {
  state_->app.name("cuvet " + command)->description(summary);
  state_->app.option_defaults()->take_last();
  state_->app.get_formatter()->column_width(34);
  state_->words = std::move(words);
}

Arguments::~Arguments() = default;

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  state_->declare(name, "", help);
  state_->app.add_flag(name, value, help);
}

void Arguments::text(const std::string& name, const std::string& value_name, std::string& value,
                     const std::string& help) {
  state_->declare(name, value_name, help);
  state_->app.add_option(name, value, help)->option_text(value_name.empty() ? " " : value_name);
}

void Arguments::required(const std::string& name, const std::string& value_name, std::string& value,
                         const std::string& help) {
  state_->declare(name, value_name, help);
  state_->app.add_option(name, value, help)->option_text(value_name.empty() ? " " : value_name)->required();
}

void Arguments::list(const std::string& name, const std::string& value_name, std::vector<std::string>& values,
                     const std::string& help) {
  state_->declare(name, value_name, help + " (repeatable)");
  state_->app.add_option(name, values, state_->options.back().help)
      ->option_text(value_name)
      ->take_all()
      ->allow_extra_args(false);
}

void Arguments::choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
                       const std::string& help) {
  state_->declare(name, CLI::detail::join(choices, "|"), help + " (default: " + value + ")", choices);
  state_->app.add_option(name, value, state_->options.back().help)
      ->option_text(state_->options.back().value_name)
      ->check(CLI::IsMember(choices));
}

void Arguments::number(const std::string& name, int least, int most, int& value, const std::string& help) {
  state_->declare(name, "N", help);
  state_->app.add_option(name, value, help)->option_text("N")->check(CLI::Range(least, most));
}

void Arguments::size(const std::string& name, uint64_t& bytes, const std::string& help) {
  state_->declare(name, "SIZE", help);
  state_->app.add_option(name, bytes, help)
      ->option_text("SIZE")
      ->transform(CLI::AsSizeValue(false))
      ->transform([](const std::string& text) {  // CLI11 runs the last transform first
        if (text.find_first_of("0123456789") == 0 && text.find('.') == std::string::npos) return text;
        throw CLI::ValidationError(text + " is not a size; give a whole number, such as 4096, 1500MiB or 8GiB");
      })
      ->check(CLI::Range(uint64_t{1}, uint64_t{1} << 55));
}

void Arguments::program(std::vector<std::string>& words) {
  state_->program = &words;
  state_->declare("PROGRAM", "", "The program and its arguments, after --");
  state_->app.add_option("PROGRAM", words, state_->options.back().help)->option_text(" ")->take_all();
  state_->app.positionals_at_end();
}

std::vector<OptionSpec> Arguments::options_of(int (*command)(Arguments&)) {
  Arguments arguments("", "", {});
  arguments.state_->only_describes = true;
  try {
    command(arguments);
  } catch (const Exit&) {
    return std::move(arguments.state_->options);
  }
  return {};
}

void Arguments::parse() {
  if (state_->only_describes) throw Exit{0};
  std::vector<std::string>& words = state_->words;
  // Take the program and its arguments out first, since CLI11 would split any argument that looks like a list.
  std::vector<std::string> program;
  for (size_t i = 0; state_->program != nullptr && i < words.size(); ++i) {
    if (words[i] == "--" || !words[i].starts_with('-')) {
      program.assign(words.begin() + static_cast<ptrdiff_t>(i + (words[i] == "--" ? 1 : 0)), words.end());
      words.resize(i);
    } else if (const CLI::Option* option = state_->app.get_option_no_throw(words[i]);
               option != nullptr && option->get_items_expected_min() > 0) {
      ++i;
    }
  }
  const bool wants_help =
      std::ranges::any_of(words, [](const std::string& word) { return word == "--help" || word == "-h"; });
  // Options from CUVET_OPTIONS go first, so that the command line overrides them.
  const std::vector<std::string> inherited =
      wants_help ? std::vector<std::string>() : words_from_environment(state_->options);
  words.insert(words.begin(), inherited.begin(), inherited.end());
  const std::string hint =
      (inherited.empty() ? "" : " (CUVET_OPTIONS adds " + CLI::detail::join(inherited, " ") + ")") + "; see `" +
      state_->app.get_name() + " --help`";
  try {
    state_->app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    std::cout << state_->app.help();
    throw Exit{0};
  } catch (const CLI::ParseError& error) {
    throw trace::Error(error.what() + hint);
  }
  if (state_->program == nullptr) return;
  if (program.empty()) throw trace::Error("no program to run" + hint);
  *state_->program = std::move(program);
}

}  // namespace cuvet::cli
