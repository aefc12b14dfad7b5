// Completion for bash, made from the commands' own options and the list of rules.
#include <fmt/core.h>

#include "analyzer/rules/rules.h"
#include "ui/cli/option_table.h"
#include "ui/render/formats.h"

namespace cuvet::cli {
namespace {

// The fixed part of the script. It calls the generated functions _cuvet_command and _cuvet_value, and leaves bash to
// complete file names when they offer nothing.
constexpr std::string_view kDriver = R"bash(
_cuvet() {
  local current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} option='' word offer options operand i
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _cuvet_command ''
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
    return
  fi
  _cuvet_command "$command"
  # Bash makes a word of each `=`.
  for ((i = 2; i < COMP_CWORD; ++i)); do
    word=${COMP_WORDS[i]}
    if [[ $word == = ]]; then
      [[ -n $option ]] || option=after-equals
    elif [[ -n $option ]]; then
      option=''
    elif _cuvet_value "$command" "$word"; then
      option=$word
    elif [[ $operand == PROGRAM && ($word == -- || $word != -*) ]]; then
      [[ $word == -- ]] && ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$current")
      return 0
    fi
  done
  if [[ $current == = ]]; then
    current=''
    [[ -n $option ]] || return 0
  fi
  if [[ -n $option ]]; then
    _cuvet_value "$command" "$option" || return 0
    case $offer in
      DIR) compopt -o filenames 2>/dev/null; mapfile -t COMPREPLY < <(compgen -d -- "$current") ;;
      *)
        # The last of a list with commas.
        mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" -W "$offer" -- "${current##*,}")
        if [[ $offer == *= ]]; then compopt -o nospace 2>/dev/null; fi
        ;;
    esac
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$current")
  elif [[ $operand == PROGRAM ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -W "$operand" -- "$current")
  fi
  return 0
}

complete -o default -F _cuvet cuvet
)bash";

void add_word(std::string& words, std::string_view word) {
  words += fmt::format("{}{}", words.empty() ? "" : " ", word);
}

std::string offer_for(const OptionSpec& option) {
  const std::string& kind = option.is_positional() ? option.names.front() : option.value_name;
  if (kind == "DIR" || (kind == "PROGRAM" && option.is_positional())) return kind;
  std::string words;
  for (const std::string& choice : option.choices) add_word(words, choice);
  if (kind == "RULE" || kind == "RULES") {
    for (const rules::RuleInfo& rule : rules::all_rules()) add_word(words, rule.name);
  }
  if (kind == "FORMAT=FILE") {
    for (const render::Format& format : render::formats()) add_word(words, fmt::format("{}=", format.name));
  }
  return words;
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string commands;
  std::string values;
  for (const CommandSpec& command : describe_commands()) {
    add_word(names, command.name);
    std::string options = "--help";
    std::string operand;
    for (const OptionSpec& option : command.options) {
      if (option.is_positional()) {
        operand = offer_for(option);
        continue;
      }
      for (const std::string& name : option.names) {
        add_word(options, name);
        if (!option.value_name.empty())
          values += fmt::format("    '{} {}') offer='{}' ;;\n", command.name, name, offer_for(option));
      }
    }
    commands += fmt::format("    {}) options='{}' operand='{}' ;;\n", command.name, options, operand);
  }
  return fmt::format(R"bash(# Completion for cuvet, written by `cuvet --bash-completion`.

_cuvet_command() {{
  case $1 in
    '') options='{} --help --version' operand='' ;;
{}    *) options='' operand='' ;;
  esac
}}

# Fails for an option that takes no value.
_cuvet_value() {{
  case "$1 $2" in
{}    *) return 1 ;;
  esac
}}
{})bash",
                     names, commands, values, kDriver);
}

}  // namespace cuvet::cli
