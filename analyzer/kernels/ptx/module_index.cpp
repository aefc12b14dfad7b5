#include "analyzer/kernels/ptx/module_index.h"

#include <algorithm>

#include "analyzer/kernels/ptx/lexer.h"

namespace cuvet::kernels::ptx {
namespace {

struct Definition {
  bool is_kernel;
  std::string_view name;
  std::string_view text;
};

// Moves to the next `.entry` or `.func` outside comments and strings. This loop sees every byte of a module.
void skip_to_function(std::string_view& text) {
  size_t position = 0;
  for (; position + 1 < text.size(); ++position) {
    const char c = text[position];
    if (c == '.' && (text[position + 1] == 'e' || text[position + 1] == 'f')) {
      const std::string_view rest = text.substr(position);
      const size_t length = rest.starts_with(".entry") ? 6 : (rest.starts_with(".func") ? 5 : 0);
      if (length != 0 && length < rest.size() && !is_name_character(rest[length])) {
        text = rest;
        return;
      }
    } else if (c == '/' || c == '"') {
      const std::string_view rest = text.substr(position);
      position += std::max({size_t{1}, comment_length(rest), string_length(rest)}) - 1;
    }
  }
  text = {};
}

// Reads on to the next function that has a body, as opposed to a declaration.
std::optional<Definition> next_definition(std::string_view& text) {
  for (skip_to_function(text); !text.empty(); skip_to_function(text)) {
    Lexer lexer(text);
    Definition definition{.is_kernel = lexer.take() == ".entry", .text = text};
    int depth = 0;
    while (!lexer.peek().empty() && lexer.peek() != "{" && lexer.peek() != ";") {
      const std::string_view token = lexer.take();
      if (token == "(") ++depth;
      if (token == ")") --depth;
      if (token == ".pragma" && !lexer.peek().empty()) {
        lexer.take();
        lexer.accept(";");
      }
      if (depth == 0 && definition.name.empty() && is_name_character(token[0])) definition.name = token;
    }
    text = lexer.rest();
    if (lexer.peek() == "{" && !definition.name.empty()) return definition;
  }
  return std::nullopt;
}

}  // namespace

bool defines_kernel(std::string_view ptx, std::string_view kernel_name) {
  while (const auto definition = next_definition(ptx)) {
    if (definition->is_kernel && definition->name == kernel_name) return true;
  }
  return false;
}

std::unordered_set<std::string_view> kernels_in(std::string_view ptx) {
  std::unordered_set<std::string_view> names;
  while (const auto definition = next_definition(ptx)) {
    if (definition->is_kernel) names.insert(definition->name);
  }
  return names;
}

std::optional<ModuleIndex> index_module(std::string_view ptx, std::string_view kernel_name) {
  ModuleIndex index;
  while (const auto definition = next_definition(ptx)) {
    if (!definition->is_kernel) {
      if (index.device_functions.size() == kMaxDeviceFunctions) return std::nullopt;
      index.device_functions.emplace(definition->name, definition->text);
    } else if (definition->name == kernel_name && index.kernel.empty()) {
      index.kernel = definition->text;
    }
  }
  if (index.kernel.empty()) return std::nullopt;
  return index;
}

}  // namespace cuvet::kernels::ptx
