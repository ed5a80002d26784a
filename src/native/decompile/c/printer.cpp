#include "native/decompile/c/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "base/text.h"
#include "native/decompile/c/algebra.h"

namespace rea::native::c {
namespace {

constexpr size_t deepest_indent = 40;
constexpr size_t longest_declaration_line = 110;

Precedence above(Precedence precedence) { return static_cast<Precedence>(static_cast<uint8_t>(precedence) + 1); }

// C needs no parentheses in a & b | c, a << b + c or a && b || c, but a person does.
bool is_unclear(Precedence outer, Precedence inner) {
  using enum Precedence;
  if (inner == outer) return outer == equality || outer == relation;
  if (inner >= prefix) return false;
  return outer == shift || (outer >= bit_or && outer <= bit_and) || (outer == logical_or && inner == logical_and) ||
         (outer == equality && inner == relation);
}

bool is_label(const Statement& statement) {
  return statement.kind == StatementKind::label || statement.kind == StatementKind::case_label;
}

bool needs_braces(std::span<const Statement> body) { return body.size() > 1 || (!body.empty() && is_label(body[0])); }

// The `if` that an `else` after these statements would join, were they not in braces.
const Statement* trailing_if(std::span<const Statement> body) {
  while (body.size() == 1 && (body[0].kind == StatementKind::while_loop || body[0].kind == StatementKind::for_loop))
    body = body[0].body;
  return body.size() == 1 && body[0].kind == StatementKind::if_else ? body.data() : nullptr;
}

std::string label_of(const Statement& statement) {
  const std::string name = fmt::format("loc_{:x}", statement.label.value);
  return statement.label_copy == 0 ? name : fmt::format("{}_{}", name, statement.label_copy);
}

}  // namespace

const Expression& Printer::shown(const Expression& expression) const {
  const Expression* seen = &expression;
  while (!types_.is_for_compiler && seen->is(ExpressionKind::cast) && seen->is_silent_cast)
    seen = seen->operands.data();
  return *seen;
}

Text Printer::print(const Expression& expression, const Expression* parent) {
  const Expression& seen = shown(expression);
  if (seen.is_volatile)
    return {fmt::format("*(volatile {}*){}", types_.declaration(seen.type), hex(seen.operands[0].number)),
            Precedence::prefix};
  if (!seen.is_unaligned || !types_.is_for_compiler) return print_plain(seen, parent);
  return {fmt::format("UNALIGNED({})", print_plain(seen, parent).text)};
}

Text Printer::print_plain(const Expression& seen, const Expression* parent) {
  const std::vector<Expression>& operands = seen.operands;
  switch (seen.kind) {
    case ExpressionKind::integer:
      return integer(seen, parent);
    case ExpressionKind::unary:
      return unary(seen);
    case ExpressionKind::binary:
      return binary(seen);
    case ExpressionKind::assign:
      return assignment(seen, true);
    case ExpressionKind::conditional: {
      std::string text = within(condition(operands[0]), Precedence::logical_or);
      text += " ? " + within(print(operands[1], &seen), Precedence::logical_or);
      text += " : " + within(print(operands[2], &seen), Precedence::conditional);
      return {std::move(text), Precedence::conditional};
    }
    case ExpressionKind::index: {
      const std::string array = within(print(operands[0]), Precedence::postfix);
      return {array + '[' + print(operands[1]).text + ']'};
    }
    default:
      return term(seen);
  }
}

Text Printer::member(const Expression& expression, std::string_view field) {
  const Expression& whole = expression.operands[0];
  return {within(print(whole), Precedence::postfix) + (whole.type->is(TypeKind::record) ? "." : "->") +
          std::string(field)};
}

const Expression* Printer::compared_with_zero(const Expression& comparison) const {
  if (!comparison.is(ExpressionKind::binary) || precedence_of(comparison.op) != Precedence::equality) return nullptr;
  const Expression& left = comparison.operands[0];
  const Expression& right = shown(comparison.operands[1]);
  const bool is_zero = right.is(ExpressionKind::integer) && extended_value(right) == 0;
  return is_zero && right.type->enumerators.empty() && shown(left).type->enumerators.empty() ? &left : nullptr;
}

Text Printer::condition(const Expression& expression) {
  const Expression& seen = shown(expression);
  const Expression* tested = seen.op == Operator::not_equal ? compared_with_zero(seen) : nullptr;
  if (tested == nullptr) return print(seen);
  // A bare assignment would be taken for a slip.
  return shown(*tested).is(ExpressionKind::assign) ? Text{'(' + print(*tested).text + ')'} : condition(*tested);
}

Text Printer::unary(const Expression& expression) {
  const Expression& operand = expression.operands[0];
  if (expression.op == Operator::address_of) {
    if (std::optional<Text> address = address_of(operand)) return std::move(*address);
  }
  return prefixed(spelling(expression.op),
                  expression.op == Operator::logical_not ? condition(operand) : print(operand, &expression));
}

Text Printer::binary(const Expression& expression) {
  if (const Expression* tested = expression.op == Operator::equal ? compared_with_zero(expression) : nullptr)
    return prefixed("!", condition(*tested));
  const Precedence own = precedence_of(expression.op);
  const bool is_logical = own == Precedence::logical_and || own == Precedence::logical_or;
  const auto side = [&](const Expression& operand, Precedence least) {
    Text text = is_logical ? condition(operand) : print(operand, &expression);
    if (is_unclear(own, text.precedence)) least = Precedence::prefix;
    return within(std::move(text), least);
  };
  std::string text = side(expression.operands[0], own);
  if (own != Precedence::comma) text += ' ';
  text += spelling(expression.op);
  text += ' ' + side(expression.operands[1], is_logical || own == Precedence::comma ? own : above(own));
  return {std::move(text), own};
}

Text Printer::assignment(const Expression& expression, bool is_value_used) {
  Text target = print(expression.operands[0]);
  const Expression& value = shown(expression.operands[1]);
  if (precedence_of(expression.op) == Precedence::sum && value.is(ExpressionKind::integer) &&
      extended_value(value) == 1) {
    const std::string step = expression.op == Operator::add ? "++" : "--";
    if (is_value_used || target.precedence < Precedence::postfix) return prefixed(step, std::move(target));
    return {target.text + step};
  }
  return {fmt::format("{} {}= {}", target.text, spelling(expression.op),
                      within(print(value, &expression), Precedence::assignment)),
          Precedence::assignment};
}

std::string Printer::effect(const Statement& statement) {
  if (!statement.value) return "";
  const Expression& value = shown(*statement.value);
  return (value.is(ExpressionKind::assign) ? assignment(value, false) : print(value)).text;
}

std::string Printer::leave(const Statement& statement) {
  return statement.value ? "return " + print(*statement.value).text : "return";
}

void Printer::add_line(size_t depth, std::string_view text, std::vector<Address> addresses) {
  sort_unique(addresses);
  lines_.push_back({std::string(2 * std::min(depth, deepest_indent), ' ').append(text), std::move(addresses)});
}

void Printer::add_declarations(std::span<const std::pair<Type, std::string>> variables) {
  std::vector<std::string> rows;
  std::map<std::string, size_t> open_rows;
  for (const auto& [type, name] : variables) {
    const auto [base, declarator] = types_.split(type, name);
    const auto open = open_rows.find(base);
    if (open != open_rows.end() && rows[open->second].size() + declarator.size() < longest_declaration_line) {
      rows[open->second] += ", " + declarator;
    } else {
      open_rows[base] = rows.size();
      rows.push_back(fmt::format("{} {}", base, declarator));
    }
  }
  for (const std::string& row : rows) add_line(1, row + ';');
}

void Printer::add_statements(std::span<const Statement> statements, size_t depth) {
  for (const Statement& statement : statements) add_statement(statement, depth);
  if (!statements.empty() && is_label(statements.back())) lines_.back().text += ';';
}

// Ends the line of its heading, and leaves any brace open.
void Printer::add_body(std::span<const Statement> body, size_t depth, bool is_braced) {
  if (is_braced) lines_.back().text += " {";
  if (!is_braced && body.empty()) lines_.back().text += " {}";
  add_statements(body, depth + 1);
}

void Printer::add_if(const Statement& statement, size_t depth) {
  std::string lead;
  for (const Statement* link = &statement;; link = link->otherwise.data()) {
    const Statement* inner = trailing_if(link->body);
    const bool is_braced =
        needs_braces(link->body) || (inner != nullptr && (!link->otherwise.empty() || !inner->otherwise.empty()));
    add_line(depth, lead + "if (" + condition(link->value.value()).text + ')', link->origins);
    add_body(link->body, depth, is_braced);
    if (link->otherwise.empty()) {
      if (is_braced) add_line(depth, "}");
      return;
    }
    lead = is_braced ? "} else " : "else ";
    if (link->otherwise.size() == 1 && link->otherwise[0].kind == StatementKind::if_else) continue;
    add_line(depth, trimmed(lead));
    add_body(link->otherwise, depth, needs_braces(link->otherwise));
    if (needs_braces(link->otherwise)) add_line(depth, "}");
    return;
  }
}

void Printer::add_loop(const Statement& statement, size_t depth) {
  const bool is_braced = needs_braces(statement.body);
  const std::string test = statement.value ? condition(*statement.value).text : "1";
  if (statement.kind == StatementKind::do_loop) {
    add_line(depth, "do");
    add_body(statement.body, depth, is_braced);
    return add_line(depth, fmt::format("{}while ({});", is_braced ? "} " : "", test), statement.origins);
  }
  std::vector<Address> origins = statement.origins;
  const auto clause = [&](const std::vector<Statement>& part) {
    if (part.empty()) return std::string();
    origins.insert(origins.end(), part[0].origins.begin(), part[0].origins.end());
    return effect(part[0]);
  };
  const std::string start = clause(statement.start);
  const std::string step = clause(statement.step);
  add_line(depth,
           start.empty() && step.empty() ? "while (" + test + ')'
                                         : fmt::format("for ({};{};{}{})", start, statement.value ? ' ' + test : "",
                                                       step.empty() ? "" : " ", step),
           std::move(origins));
  add_body(statement.body, depth, is_braced);
  if (is_braced) add_line(depth, "}");
}

void Printer::add_statement(const Statement& statement, size_t depth) {
  switch (statement.kind) {
    case StatementKind::expression:
      return add_line(depth, effect(statement) + ';', statement.origins);
    case StatementKind::leave:
      return add_line(depth, leave(statement) + ';', statement.origins);
    case StatementKind::if_else:
      return add_if(statement, depth);
    case StatementKind::while_loop:
    case StatementKind::do_loop:
    case StatementKind::for_loop:
      return add_loop(statement, depth);
    case StatementKind::switch_on:
      add_line(depth, "switch (" + print(statement.value.value()).text + ')', statement.origins);
      add_body(statement.body, depth, true);
      return add_line(depth, "}");
    case StatementKind::case_label:
      return add_line(depth - 1, statement.value ? "case " + print(*statement.value).text + ':' : "default:");
    case StatementKind::break_out:
      return add_line(depth, "break;", statement.origins);
    case StatementKind::continue_loop:
      return add_line(depth, "continue;", statement.origins);
    case StatementKind::go_to:
      return add_line(depth, "goto " + label_of(statement) + ';', statement.origins);
    case StatementKind::label:
      return add_line(0, label_of(statement) + ':');
    case StatementKind::unreachable:
      return add_line(depth, "__builtin_trap();");
  }
}

}  // namespace rea::native::c
