#include "analyzer/kernels/signature.h"

#include <algorithm>
#include <array>
#include <span>

#include "analyzer/kernels/demangle.h"
#include "analyzer/kernels/ptx/lexer.h"

namespace cuvet::kernels {
namespace {

constexpr size_t kLongestTemplateArguments = 24;
constexpr std::string_view kOperator = "operator";
constexpr size_t kNone = std::string_view::npos;

// A demangled name is read as a row of pieces: words, single characters, and whole bracketed groups.
using Pieces = std::vector<std::string_view>;
using PieceSpan = std::span<const std::string_view>;

size_t word_length(std::string_view text) {
  size_t length = std::ranges::find_if_not(text, ptx::is_name_character) - text.begin();
  if (text.substr(0, length) != kOperator) return length;
  // The symbol belongs to the word, or `operator<` would open a group.
  static constexpr auto kSymbols = std::to_array<std::string_view>(
      {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", ","});
  for (const std::string_view symbol : kSymbols) {
    if (text.substr(length).starts_with(symbol)) return length + symbol.size();
  }
  return length;
}

// Inside parentheses only parentheses count, since `<` and `>` may be comparisons there.
size_t group_length(std::string_view text) {
  size_t parentheses = 0;
  size_t others = 0;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : ' ';
    size_t step = std::max(size_t{1}, word_length(text.substr(at)));
    const bool after_operand = at > 0 && text[at - 1] == ')';
    if (c == '(') {
      ++parentheses;
    } else if (c == ')') {
      if (parentheses-- == 0) return kNone;
    } else if (parentheses == 0 && after_operand && (c == '<' || (c == '>' && next == '='))) {
      step = next == '<' || next == '=' ? 2 : 1;  // an operator, as in `(N)<(4)`
    } else if (parentheses == 0 && (c == '<' || c == '[' || c == '{')) {
      ++others;
    } else if (parentheses == 0 && (c == '>' || c == ']' || c == '}')) {
      --others;
    }
    at += step;
    if (parentheses == 0 && others == 0) return at;
  }
  return kNone;
}

std::optional<Pieces> split(std::string_view text) {
  Pieces pieces;
  while (!text.empty()) {
    const bool opens_group = std::string_view("(<[{").find(text[0]) != kNone;
    const size_t length = opens_group ? group_length(text) : std::max(size_t{1}, word_length(text));
    if (length == kNone) return std::nullopt;
    pieces.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return pieces;
}

bool is_qualifier(std::string_view piece) {
  return piece == " " || piece == "const" || piece == "volatile" || piece == "restrict" || piece == "__restrict";
}

// The index of the function's own parameter list: the last group, but for qualifiers and `[clone .cold]`.
size_t find_parameter_list(PieceSpan pieces) {
  for (size_t index = pieces.size(); index-- > 1;) {
    const std::string_view piece = pieces[index];
    if (piece.starts_with('(')) return pieces[index - 1] == " " ? kNone : index;
    if (!is_qualifier(piece) && piece != "&" && !piece.starts_with('[')) break;
  }
  return kNone;
}

bool is_scalar_word(std::string_view piece) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double",
                                       "wchar_t", "char8_t", "char16_t", "char32_t", "__int128", "_Float16"});
  return is_qualifier(piece) || std::ranges::find(kWords, piece) != kWords.end();
}

ParameterType classify(PieceSpan type) {
  while (!type.empty() && is_qualifier(type.back())) type = type.first(type.size() - 1);
  if (type.empty()) return ParameterType::kOther;
  if (type.back() != "*") {
    return std::ranges::all_of(type, is_scalar_word) ? ParameterType::kScalar : ParameterType::kOther;
  }
  type = type.first(type.size() - 1);
  if (!type.empty() && type.back() == ":") return ParameterType::kOther;  // a pointer to a member
  for (; !type.empty() && is_qualifier(type.back()); type = type.first(type.size() - 1)) {
    if (type.back() == "const") return ParameterType::kPointerToConst;
  }
  return ParameterType::kPointer;
}

// The return type ends at the last space that is not part of the name.
PieceSpan without_return_type(PieceSpan pieces) {
  size_t start = 0;
  for (size_t index = 0; index + 1 < pieces.size() && !pieces[index].starts_with(kOperator); ++index) {
    const std::string_view next = pieces[index + 1];
    if (pieces[index] == " " && !is_qualifier(next) && next != "&") start = index + 1;
  }
  return pieces.subspan(start);
}

std::string join_folded(PieceSpan pieces) {
  std::string name;
  for (size_t index = 0; index < pieces.size(); ++index) {
    const std::string_view piece = pieces[index];
    const bool is_long = piece.size() > kLongestTemplateArguments + 2;
    if (piece.starts_with("[abi:")) continue;
    if (piece.starts_with('<') && is_long) {
      name += "<...>";
    } else if (piece.starts_with("{lambda(") && is_long && piece.rfind(')') != kNone) {
      name.append("{lambda(...").append(piece.substr(piece.rfind(')')));
    } else if (piece.starts_with('(') && index > 0 && pieces[index - 1] != ":" && pieces[index - 1] != " ") {
      name += "()";  // the function that a lambda or a local class is in
    } else {
      name += piece;
    }
  }
  return name;
}

}  // namespace

std::optional<std::vector<ParameterType>> parameter_types(std::string_view mangled_name) {
  const auto text = demangle(mangled_name);
  const auto pieces = text ? split(*text) : std::nullopt;
  const size_t list_index = pieces ? find_parameter_list(*pieces) : kNone;
  if (list_index == kNone) return std::nullopt;
  const std::string_view list = (*pieces)[list_index];
  const auto inside = split(list.substr(1, list.size() - 2));
  if (!inside) return std::nullopt;

  std::vector<ParameterType> types;
  for (auto start = inside->begin(); start != inside->end();) {
    const auto end = std::find(start, inside->end(), ",");
    // An empty pack leaves its comma behind.
    if (!std::all_of(start, end, is_qualifier)) types.push_back(classify({start, end}));
    start = end == inside->end() ? end : end + 1;
  }
  return types;
}

std::string short_name(std::string_view mangled_or_demangled) {
  const auto demangled = demangle(mangled_or_demangled);
  const std::string_view text = demangled ? *demangled : mangled_or_demangled;
  const auto pieces = text.size() <= kMaxDemangledBytes ? split(text) : std::nullopt;
  if (!pieces || text.starts_with("_Z")) return leading_name(mangled_or_demangled).value_or(std::string(text));
  const size_t list_index = find_parameter_list(*pieces);
  if (list_index == kNone) return join_folded(*pieces);
  return join_folded(without_return_type(PieceSpan(*pieces).first(list_index)));
}

}  // namespace cuvet::kernels
