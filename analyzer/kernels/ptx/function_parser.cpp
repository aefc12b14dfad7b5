#include "analyzer/kernels/ptx/function_parser.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "analyzer/kernels/ptx/lexer.h"
#include "analyzer/kernels/ptx/opcodes.h"

namespace cuvet::kernels::ptx {
namespace {

using Kind = Operand::Kind;

struct LabelUse {
  std::string_view name;
  size_t instruction;
  size_t input;
};

struct Scope {
  std::unordered_map<std::string_view, Operand> names;
  std::unordered_map<std::string_view, uint64_t> register_ranges;  // `%r<9>`; each gets its number when first used
  std::unordered_map<std::string_view, uint32_t> labels;
  std::vector<LabelUse> label_uses;
};

class FunctionParser {
 public:
  FunctionParser(std::string_view text, size_t max_cost) : lexer_(text), max_cost_(max_cost) {}

  Function run() && {
    scopes_.emplace_back();
    parse_header();
    do {
      parse_statement();
    } while (scopes_.size() > 1);
    require(scopes_[0].label_uses.empty());
    return std::move(out_);
  }

 private:
  void charge() { require(++out_.cost <= max_cost_); }

  void parse_header() {
    lexer_.take();
    if (lexer_.accept(".attribute")) lexer_.skip_past(")");
    out_.results = parse_parameter_list();
    lexer_.take_word();
    out_.parameters = parse_parameter_list();
    while (lexer_.peek() != "{") lexer_.take();  // launch bounds and the like
  }

  std::vector<Operand> parse_parameter_list() {
    std::vector<Operand> list;
    if (!lexer_.accept("(") || lexer_.accept(")")) return list;
    do {
      const std::string_view space = lexer_.take();
      require(space == ".param" || space == ".reg");
      list.push_back(declare(space, parse_variable_type()));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return list;
  }

  Object parse_variable_type() {
    Object object;
    uint64_t lanes = 1;
    uint64_t alignment = 0;
    bool is_pointer = false;
    while (lexer_.peek().starts_with('.')) {
      const std::string_view word = lexer_.take().substr(1);
      if (const auto type = type_named(word)) {
        object.size = type->bytes();
      } else if (word == "align") {
        const uint64_t value = lexer_.take_integer();
        if (!is_pointer) alignment = value;  // after `.ptr` it describes what is pointed to
      } else if (word == "v2" || word == "v4") {
        lanes = word[1] - '0';
      } else if (word == "ptr") {
        is_pointer = true;
      } else {
        require(is_pointer);  // its state space
      }
    }
    object.size *= lanes;
    alignment = std::max<uint64_t>(alignment, object.size);
    require(object.size != 0 && std::has_single_bit(alignment) && alignment <= kMaxObjectBytes);
    object.alignment = alignment;
    return object;
  }

  Operand declare(std::string_view space, Object object) {
    charge();
    const std::string_view name = lexer_.take_word();
    if (space == ".reg" && lexer_.accept("<")) {
      scopes_.back().register_ranges[name] = lexer_.take_integer();
      lexer_.expect(">");
      return {};
    }
    const bool is_private = space == ".param" || space == ".local";
    while (lexer_.accept("[")) {
      const uint64_t count = lexer_.peek() == "]" ? 0 : lexer_.take_integer();
      require(!is_private || (count <= kMaxObjectBytes && count * object.size <= kMaxObjectBytes));
      object.size *= count;
      lexer_.expect("]");
    }
    Operand operand{.kind = Kind::kSymbol, .name = name};
    if (space == ".reg") operand = new_register();
    if (is_private) {
      operand = {.kind = Kind::kObject, .id = static_cast<uint32_t>(out_.objects.size())};
      out_.objects.push_back(object);
    }
    return scopes_.back().names[name] = operand;
  }

  Operand new_register() { return {.kind = Kind::kRegister, .id = out_.register_count++}; }

  void parse_statement() {
    charge();
    const std::string_view token = lexer_.peek();
    if (lexer_.accept("{")) {
      require(scopes_.size() < kMaxScopeDepth);
      scopes_.emplace_back();
    } else if (lexer_.accept("}")) {
      close_scope();
    } else if (token.starts_with('.')) {
      parse_directive(lexer_.take());
    } else if (!lexer_.accept(";")) {
      parse_label_or_instruction();
    }
  }

  void close_scope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const LabelUse& use : scope.label_uses) {
      const auto found = scope.labels.find(use.name);
      if (found == scope.labels.end()) {
        scopes_.back().label_uses.push_back(use);
      } else {
        out_.instructions[use.instruction].inputs[use.input].id = found->second;
      }
    }
  }

  void parse_directive(std::string_view directive) {
    if (directive == ".loc") {
      for (int field = 0; field < 3; ++field) lexer_.take_integer();
      while (lexer_.accept(",")) {
        if (lexer_.take_word() == "function_name") lexer_.take_word();
        while (lexer_.accept("+") || literal_bits(lexer_.peek())) lexer_.take_integer();
      }
    } else if (directive == ".pragma" || directive == ".callprototype" || directive == ".calltargets") {
      lexer_.skip_past(";");
    } else {
      require(directive == ".reg" || directive == ".param" || directive == ".local" || directive == ".shared" ||
              directive == ".const" || directive == ".global");
      const Object object = parse_variable_type();
      do {
        declare(directive, object);
      } while (lexer_.accept(","));
      if (lexer_.accept("=")) return lexer_.skip_past(";");
      lexer_.expect(";");
    }
  }

  void parse_label(std::string_view name) {
    if (!lexer_.accept(".branchtargets")) {
      scopes_.back().labels[name] = out_.instructions.size();
      return;
    }
    do {
      charge();
      branch_tables_[name].push_back(lexer_.take_word());
    } while (lexer_.accept(","));
  }

  void parse_label_or_instruction() {
    std::optional<Operand> guard;
    if (lexer_.accept("@")) guard = parse_operand();
    std::string_view opcode = lexer_.take_word();
    if (!guard && lexer_.accept(":")) return parse_label(opcode);
    const std::string_view name = opcode.substr(0, opcode.find('.'));
    Instruction instruction;
    if (name == "call") {
      instruction = parse_call();
    } else if (name == "bra" || name == "brx") {
      instruction = parse_branch(name == "brx");
    } else {
      std::vector<Argument> arguments;
      while (lexer_.peek() != ";" && (arguments.empty() || lexer_.accept(","))) {
        require(arguments.size() < kMaxOperands);
        arguments.push_back(parse_argument());
      }
      instruction = decode(opcode, arguments);
    }
    lexer_.expect(";");
    require(instruction.inputs.size() + instruction.results.size() <= kMaxOperands);
    instruction.guard = guard;
    out_.instructions.push_back(std::move(instruction));
  }

  Instruction parse_branch(bool through_table) {
    Instruction branch{.op = Op::kBranch};
    const auto add_target = [&](std::string_view label) {
      charge();
      scopes_.back().label_uses.push_back({label, out_.instructions.size(), branch.inputs.size()});
      branch.inputs.push_back({.kind = Kind::kLabel});
    };
    if (!through_table) {
      add_target(lexer_.take_word());
      return branch;
    }
    const Operand index = parse_operand();
    lexer_.expect(",");
    const auto table = branch_tables_.find(lexer_.take_word());
    require(table != branch_tables_.end());
    std::ranges::for_each(table->second, add_target);
    branch.inputs.push_back(index);
    return branch;
  }

  Instruction parse_call() {
    Instruction call{.op = Op::kCall, .callee = static_cast<uint32_t>(out_.callees.size())};
    if (lexer_.accept("(")) {
      parse_operands(")", call.results);
      lexer_.expect(",");
    }
    const std::string_view callee = lexer_.take_word();
    const bool is_direct = look_up(callee).kind == Kind::kSymbol;
    out_.callees.push_back(is_direct ? callee : std::string_view());
    call.callee_name = callee;
    while (lexer_.accept(",")) {
      if (lexer_.accept("(")) {
        parse_operands(")", call.inputs);
      } else {
        lexer_.take_word();  // a prototype
      }
    }
    return call;
  }

  void parse_operands(std::string_view closer, std::vector<Operand>& list) {
    if (lexer_.accept(closer)) return;
    do {
      require(list.size() < kMaxOperands);
      list.push_back(parse_operand());
    } while (lexer_.accept(","));
    lexer_.expect(closer);
  }

  void parse_value_or_vector(std::vector<Operand>& list) {
    require(list.size() < kMaxOperands);
    if (lexer_.accept("{")) return parse_operands("}", list);
    list.push_back(parse_operand());
  }

  Argument parse_argument() {
    Argument argument{.is_address = lexer_.accept("[")};
    parse_value_or_vector(argument.operands);
    if (argument.is_address) {
      argument.offset = parse_offset();
      while (lexer_.accept(",")) parse_value_or_vector(argument.operands);
      lexer_.expect("]");
      lexer_.accept(".unified");
    } else if (lexer_.accept("|")) {
      argument.operands.push_back(parse_operand());
    }
    return argument;
  }

  uint64_t parse_offset() {
    uint64_t offset = 0;
    while (lexer_.accept("+") || lexer_.peek() == "-") {
      offset += lexer_.accept("-") ? 0 - lexer_.take_integer() : lexer_.take_integer();
    }
    return offset;
  }

  Operand parse_operand() {
    charge();
    const bool negated = lexer_.accept("!");
    const bool negative = lexer_.accept("-");
    const std::string_view word = lexer_.take_word();
    if (is_digit(word[0])) {
      const auto bits = literal_bits(word);
      if (!bits) {
        require(word.find_first_of(".eE") != std::string_view::npos);
        parse_offset();  // the exponent of a decimal fraction
        return {};
      }
      const uint64_t value = negative ? 0 - *bits : *bits;
      return {.kind = Kind::kConstant, .value = negated ? uint64_t{value == 0} : value + parse_offset()};
    }
    require(!negative);
    Operand operand = look_up(word);
    operand.negated = negated;
    if (operand.kind == Kind::kObject || operand.kind == Kind::kSymbol) operand.value = parse_offset();
    return operand;
  }

  Operand look_up(std::string_view word) {
    if (word == "_") return {};
    if (word == "WARP_SZ") return {.kind = Kind::kConstant, .value = 32};
    const std::string_view name = word.substr(0, word.find('.'));
    const std::string_view prefix = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (size_t depth = scopes_.size(); depth-- > 0;) {
      Scope& scope = scopes_[depth];
      auto found = scope.names.find(name);
      if (found == scope.names.end()) {
        const auto range = scope.register_ranges.find(prefix);
        if (range == scope.register_ranges.end()) continue;
        if (literal_bits(name.substr(prefix.size())).value_or(range->second) >= range->second) continue;
        found = scope.names.emplace(name, new_register()).first;
      }
      // Only video instructions select bytes and halves, and they are not evaluated. Vector registers are refused.
      const std::string_view selector = word.substr(name.size());
      require(selector.empty() || (selector.size() > 2 && is_digit(selector[2])));
      return found->second;
    }
    return {.kind = word[0] == '%' ? Kind::kSpecial : Kind::kSymbol, .name = word};
  }

  Lexer lexer_;
  size_t max_cost_;
  std::vector<Scope> scopes_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> branch_tables_;
  Function out_;
};

}  // namespace

Function parse_function(std::string_view text, size_t max_cost) { return FunctionParser(text, max_cost).run(); }

}  // namespace cuvet::kernels::ptx
