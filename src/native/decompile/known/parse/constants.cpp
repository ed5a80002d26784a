#include "native/decompile/known/parse/constants.h"

#include "base/address.h"

namespace rea::native {
namespace {

int precedence_of(std::string_view operation) {
  if (operation == "*" || operation == "/" || operation == "%") return 6;
  if (operation == "+" || operation == "-") return 5;
  if (operation == "<<" || operation == ">>") return 4;
  return operation == "&" ? 3 : operation == "^" ? 2 : operation == "|" ? 1 : 0;
}

std::optional<uint64_t> literal_value(std::string_view token) {
  if (token.size() == 3 && token.front() == '\'' && token.back() == '\'') return token[1];
  token = token.substr(0, token.find_last_not_of("uUlL") + 1);
  if (token.starts_with("0x") || token.starts_with("0X")) return parse_unsigned(token.substr(2), 16);
  return parse_unsigned(token, token.starts_with('0') ? 8 : 10);
}

// Values are unsigned here so that they wrap.
struct ConstantReader {
  uint64_t expression(int weakest, int depth) {
    uint64_t value = operand(depth);
    for (int precedence = 0; (precedence = precedence_of(tokens.peek())) >= weakest;) {
      const char operation = tokens.next().front();
      value = apply(operation, value, expression(precedence + 1, depth));
    }
    return value;
  }

  uint64_t operand(int depth) {
    constexpr int deepest = 32;
    if (depth > deepest) tokens.fail("a constant is nested more than 32 deep");
    if (tokens.take("+")) return operand(depth + 1);
    if (tokens.take("-")) return -operand(depth + 1);
    if (tokens.take("~")) return ~operand(depth + 1);
    if (tokens.take("(")) {
      const uint64_t value = expression(1, depth + 1);
      tokens.expect(")");
      return value;
    }
    if (const auto value = read_named()) return *value;
    const auto value = literal_value(tokens.peek());
    if (!value) tokens.fail_expecting("an integer constant");
    tokens.next();
    return *value;
  }

  uint64_t apply(char operation, uint64_t left, uint64_t right) const {
    const auto signed_left = static_cast<int64_t>(left);
    const auto signed_right = static_cast<int64_t>(right);
    switch (operation) {
      case '*':
        return left * right;
      case '/':
      case '%':
        if (right == 0) tokens.fail("a constant is divided by zero");
        if (signed_right == -1) return operation == '/' ? -left : 0;
        return operation == '/' ? signed_left / signed_right : signed_left % signed_right;
      case '+':
        return left + right;
      case '-':
        return left - right;
      case '<':
      case '>':
        if (right >= 64) tokens.fail("a constant is shifted by more than 63 bits");
        return operation == '<' ? left << right : signed_left >> right;
      case '&':
        return left & right;
      case '^':
        return left ^ right;
      default:
        return left | right;
    }
  }

  Tokens& tokens;
  const NamedConstantReader& read_named;
};

}  // namespace

int64_t read_constant(Tokens& tokens, const NamedConstantReader& read_named) {
  return static_cast<int64_t>(ConstantReader{tokens, read_named}.expression(1, 0));
}

}  // namespace rea::native
