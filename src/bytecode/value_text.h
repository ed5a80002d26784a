#pragma once

#include <span>

#include "bytecode/graph.h"

namespace rea::bytecode {

// Writes values in a style, with no more brackets than a reader needs. What came from the target is escaped.
class ValueText {
 public:
  ValueText(const Graph& graph, std::string_view owner) : graph_(graph), style_(graph.style), owner_(owner) {}

  std::string value(const Value& value) const;
  // As a statement, whose result is not used.
  std::string effect(const Value& value) const;
  std::string test(const Value& value) const;
  std::string type(const Type& type) const;
  std::string declaration(uint32_t variable) const;

 private:
  enum class Level : uint8_t;
  struct Text;

  Text write(const Value& value) const;
  Text write_test(const Value& value) const;
  Text write_number(const Value& value) const;
  Text write_binary(const Value& value, Op op) const;
  Text write_call(const Value& value) const;
  Text write_property(const Value& value, const std::string& object, std::string_view name) const;
  std::optional<Text> write_operator(const Value& value) const;
  Text write_memory(const Value& value) const;
  Text write_creation(const Value& value) const;
  std::string operand(const Value& value, Level least) const;
  std::string object(const Value& value) const;
  std::string list(std::span<const Value> values) const;
  std::string static_name(std::string_view name) const;

  const Graph& graph_;
  Style style_;
  std::string owner_;
};

}  // namespace rea::bytecode
