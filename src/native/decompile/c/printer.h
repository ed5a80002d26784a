#pragma once

// The layout of statements and operators, which is the same for a reader and for a compiler.

#include <span>
#include <string>
#include <vector>

#include "domain/pseudocode.h"
#include "native/decompile/c/syntax.h"

namespace rea::native::c {

class Printer {
 public:
  virtual ~Printer() = default;

 protected:
  explicit Printer(const TypeSpelling& types) : types_(types) {}

  // Any but unary, binary, assign, conditional and index.
  virtual Text term(const Expression& expression) = 0;
  // `parent` is the operation that it is an operand of, if any.
  virtual Text integer(const Expression& literal, const Expression* parent) = 0;
  // Nothing where & does it.
  virtual std::optional<Text> address_of(const Expression& object) = 0;
  // Of a statement of kind `expression`, and of kind `leave`.
  virtual std::string effect(const Statement& statement);
  virtual std::string leave(const Statement& statement);

  // Less the casts round it that a reader is not shown.
  const Expression& shown(const Expression& expression) const;
  Text print(const Expression& expression, const Expression* parent = nullptr);
  std::string argument(const Expression& expression) { return within(print(expression), Precedence::assignment); }
  Text member(const Expression& expression, std::string_view field);
  void add_line(size_t depth, std::string_view text, std::vector<Address> addresses = {});
  void add_statements(std::span<const Statement> statements, size_t depth);
  // "int a, *b;" and so on, a line for each base type.
  void add_declarations(std::span<const std::pair<Type, std::string>> variables);

  const TypeSpelling& types_;
  std::vector<SourceLine> lines_;

 private:
  const Expression* compared_with_zero(const Expression& comparison) const;
  Text condition(const Expression& expression);
  Text print_plain(const Expression& seen, const Expression* parent);
  Text unary(const Expression& expression);
  Text binary(const Expression& expression);
  Text assignment(const Expression& expression, bool is_value_used);

  void add_statement(const Statement& statement, size_t depth);
  void add_body(std::span<const Statement> body, size_t depth, bool is_braced);
  void add_if(const Statement& statement, size_t depth);
  void add_loop(const Statement& statement, size_t depth);
};

}  // namespace rea::native::c
