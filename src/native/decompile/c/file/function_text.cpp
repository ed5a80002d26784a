#include "native/decompile/c/file/function_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/decompile/c/algebra.h"
#include "native/decompile/c/printer.h"

namespace rea::native::c {
namespace {

constexpr int64_t frame_alignment = 64;
constexpr size_t longest_string_comment = 60;

// Passed alike, and converted to one another with no change of bits.
bool are_same_word(Type one, Type other) {
  const auto is_word = [](Type type) { return type->is(TypeKind::integer) || type->is(TypeKind::pointer); };
  return is_word(one) && is_word(other) && one->size == other->size;
}

class FunctionPrinter final : public Printer {
 public:
  FunctionPrinter(const Function& function, const LocalNames& names, FileScope& file)
      : Printer(file.records.spelling()),
        function_(function),
        names_(names),
        file_(file),
        limitations_(function.limitations) {}

  std::string text() && {
    const Globals::Declared& declared = file_.globals.function(function_.entry);
    std::vector<std::string> parameters;
    for (size_t number = 0; !function_.failure && number < function_.variables.size(); ++number) {
      const Variable& variable = function_.variables[number];
      if (variable.storage != Storage::parameter) continue;
      file_.records.require(variable.type);
      parameters.push_back(types_.declaration(variable.type, names_.variables[number]));
    }
    const size_t named = parameters.size();
    file_.records.require(declared.type->target);
    add_line(0, (declared.is_static ? "static " : "") +
                    types_.heading(declared.type, declared.identifier, std::move(parameters)) + " {");
    if (function_.failure) {
      add_line(1, trap("it was not decompiled: " + *function_.failure, void_type()).text + ';');
    } else {
      add_locals();
      add_frame(named);
      add_statements(function_.body, 1);
    }
    add_line(0, "}");

    std::string text;
    for (const std::string& limitation : limitations_) text += comment_line("limitation", limitation);
    for (const SourceLine& line : lines_) text += line.text + '\n';
    return text;
  }

 private:
  void add_locals() {
    std::vector<bool> is_used(function_.variables.size());
    bool multiplies_floats = false;
    walk_expressions(function_.body, [&](const Expression& part) {
      multiplies_floats |= part.op == Operator::multiply && part.type->is(TypeKind::floating);
      file_.records.require(part.type);
      if (part.is(ExpressionKind::variable)) is_used.at(part.number) = true;
    });
    // Outside a function, clang's `optimize off` overrides this.
    if (multiplies_floats) add_line(0, "#pragma STDC FP_CONTRACT OFF");
    std::vector<std::pair<Type, std::string>> locals;
    for (size_t number = 0; number < is_used.size(); ++number) {
      const Variable& variable = function_.variables[number];
      if (is_used[number] && variable.storage == Storage::local)
        locals.emplace_back(variable.type, names_.variables[number]);
    }
    add_declarations(locals);
  }

  void add_frame(size_t named_parameters) {
    int64_t start = INT64_MAX;
    int64_t end = INT64_MIN;
    const auto cover = [&](int64_t offset, uint64_t size) {
      start = std::min(start, offset & -frame_alignment);
      end = std::max(end, offset + static_cast<int64_t>(size));
    };
    for (const Variable& variable : function_.variables) {
      if (variable.storage == Storage::frame) cover(variable.offset, variable.type->size);
    }
    for (const UnnamedArguments& words : function_.unnamed_arguments) cover(words.offset, words.count * words.stride);
    if (start > end) return;

    std::vector<Records::Field> fields;
    Identifiers names;
    for (size_t number = 0; number < function_.variables.size(); ++number) {
      const Variable& variable = function_.variables[number];
      if (variable.storage != Storage::frame) continue;
      names.reserve(names_.variables[number]);
      fields.push_back({names_.variables[number], variable.type, static_cast<uint64_t>(variable.offset - start)});
    }
    std::ranges::stable_sort(fields, {}, &Records::Field::offset);
    add_line(1, "struct PACKED {");
    for (const std::string& line : file_.records.packed_members(fields, end - start, names)) add_line(2, line);
    add_line(1, fmt::format("}} {} __attribute__((aligned({})));", names_.frame, frame_alignment));
    if (!function_.unnamed_arguments.empty()) add_unnamed_arguments(start, named_parameters);
  }

  void add_unnamed_arguments(int64_t frame_start, size_t named_parameters) {
    if (named_parameters == 0 || !function_.type->is_variadic)
      return add_line(1, trap("its unnamed arguments follow no named one", void_type()).text + ';');
    add_line(1, fmt::format("__builtin_va_list {};", names_.arguments));
    add_line(1, fmt::format("__builtin_va_start({}, {});", names_.arguments, names_.variables[named_parameters - 1]));
    for (const UnnamedArguments& words : function_.unnamed_arguments) {
      add_line(1, fmt::format("for (int {0} = 0; {0} < {1}; {0}++)", names_.counter, words.count));
      add_line(2, fmt::format("*({0}*)((char*)&{1} + {2} + {3} * {4}) = __builtin_va_arg({5}, {0});",
                              words.are_floats ? "double" : "void*", names_.frame, words.offset - frame_start,
                              names_.counter, words.stride, names_.arguments));
    }
    add_line(1, fmt::format("__builtin_va_end({});", names_.arguments));
  }

  bool are_spelled_alike(Type one, Type other) const {
    return one == other || types_.declaration(one) == types_.declaration(other);
  }

  Text zero(Type type) const {
    if (type->is(TypeKind::record)) return {'(' + types_.declaration(type) + "){}"};
    return types_.cast(type, {"0"});
  }

  Text trap(const std::string& limitation, Type type) {
    if (std::ranges::count(limitations_, limitation) == 0) limitations_.push_back(limitation);
    const std::string call = file_.helpers.trap() + '(' + string_literal(limitation, false) + ')';
    return {type->is(TypeKind::none) ? call : fmt::format("({}, {})", call, zero(type).text)};
  }

  std::string leave(const Statement& statement) override {
    const Type result = function_.type->target;
    if (result->is(TypeKind::none) || statement.value) {
      return result->is(TypeKind::none) && statement.value
                 ? "return " + types_.cast(result, print(*statement.value)).text
                 : Printer::leave(statement);
    }
    return "return " + zero(result).text;
  }

  Text integer(const Expression& literal, const Expression* parent) override {
    const Type type = literal.type;
    const int64_t value = extended_value(literal);
    if (type->is(TypeKind::pointer)) return types_.cast(type, {digits(value)});
    const auto character = literal.is_character && suffix_of(type).empty() ? character_literal(value) : std::nullopt;
    if (character) return {*character};
    // The lowest number has no literal: its digits alone are too large for its type.
    const bool is_lowest = type->is_signed && value == (type->size == 8 ? INT64_MIN : INT32_MIN);
    if (is_lowest) return types_.cast(type, {hex(-static_cast<uint64_t>(value))});
    const bool is_mask = parent != nullptr && parent->op >= Operator::bit_and && parent->op <= Operator::bit_or;
    Text text = type->is_signed ? signed_digits(value, is_mask) : Text{digits(value, is_mask)};
    text.text += suffix_of(type);
    return text;
  }

  Text floating(const Expression& literal) {
    const Type held = float_type(literal.type->size == 4 ? 4 : 8);
    const Type bits = integer_type(held->size, false);
    std::optional<Text> text = float_literal(literal);
    if (!text) text = {fmt::format("{}({})", file_.helpers.reinterpret(bits, held), hex(literal.number))};
    return literal.type->size == held->size ? *text : types_.cast(literal.type, *text);
  }

  Text address(const Expression& object, bool is_taken) {
    return file_.globals.address(file_.contents.data.object_at({object.number}, is_taken), function_.entry);
  }

  // An array stands for the address of its first element.
  Text object_at(Type type, Text address) const {
    if (type->is(TypeKind::array)) return types_.cast_to_pointer(type->target, std::move(address));
    return prefixed("*", types_.cast_to_pointer(type, std::move(address)));
  }

  std::optional<Text> address_of(const Expression& object) override {
    if (object.is(ExpressionKind::global)) return types_.cast_to_pointer(object.type, address(object, true));
    const Globals::Declared* declared = declaration_of(object);
    if (declared == nullptr) return std::nullopt;
    return types_.cast_to_pointer(object.type, {'&' + declared->identifier});
  }

  // Where its bytes are in a blob too, it must be those: pointers to them may be compared.
  Text string(const Expression& literal, bool is_argument) {
    const Address start{literal.number};
    const Type letter = literal.type->target == nullptr ? void_type() : literal.type->target;
    if (!is_wide_string(literal) && !file_.globals.holds({start, start + literal.text.size() + 1})) {
      Text text{string_literal(literal.text, false)};
      return is_argument ? text : types_.cast_to_pointer(letter, std::move(text));
    }
    std::string comment = string_literal(shortened(literal.text, longest_string_comment), false);
    for (size_t at = 0; (at = comment.find("*/", at)) != std::string::npos;) comment.insert(at + 1, "\\");
    Text text = types_.cast_to_pointer(letter, is_wide_string(literal)
                                                   ? address(literal, true)
                                                   : file_.globals.address({Pointee::Kind::data, start}, {}));
    text.text += " /*" + comment + "*/";
    return text;
  }

  const Globals::Declared* declaration_of(const Expression& expression) const {
    if (expression.is(ExpressionKind::function)) return &file_.globals.function({expression.number});
    return expression.is(ExpressionKind::import) ? &file_.globals.import(expression.number) : nullptr;
  }

  Text named(const Expression& expression) const {
    const Globals::Declared& declared = *declaration_of(expression);
    if (declared.type != nullptr && are_spelled_alike(declared.type, expression.type)) return {declared.identifier};
    if (expression.is(ExpressionKind::function) && expression.type->is(TypeKind::pointer))
      return types_.cast(expression.type, {declared.identifier});
    return object_at(expression.type, {"(void*)&" + declared.identifier, Precedence::prefix});
  }

  Text field(const Expression& expression) {
    const Type whole = expression.operands[0].type;
    const Records::Field& found =
        file_.records.field(whole->is(TypeKind::record) ? whole : whole->target, expression.text);
    Text text = member(expression, found.name);
    if (are_spelled_alike(found.type, expression.type)) return text;
    return object_at(expression.type, prefixed("&", std::move(text)));
  }

  std::string arguments(std::span<const Expression> operands) {
    std::vector<std::string> texts;
    for (const Expression& operand : operands)
      texts.push_back(operand.is(ExpressionKind::string) ? string(operand, true).text : argument(operand));
    return joined(texts, ", ");
  }

  bool takes_same_arguments(Type declared, Type used) const {
    return declared != nullptr && declared->is(TypeKind::function) && declared->has_prototype &&
           declared->is_variadic == used->is_variadic && declared->convention == used->convention &&
           (!declared->is_variadic || !declared->members.empty()) &&
           std::ranges::equal(declared->members, used->members, [&](const Member& one, const Member& other) {
             return are_same_word(one.type, other.type) || are_spelled_alike(one.type, other.type);
           });
  }

  // From C23 on, every call needs a prototype. This one passes the arguments as a call without any does.
  static TypeNode prototype_for(Type function, std::span<const Expression> arguments) {
    TypeNode type = *function;
    type.has_prototype = true;
    type.is_variadic = !arguments.empty() && type.convention == Convention::standard;
    type.members.clear();
    for (const Expression& argument : arguments) {
      Type passed = argument.type;
      if (passed->is(TypeKind::floating) && passed->size == 4) passed = float_type(8);
      if (passed->is_scalar() && passed->size < 4) passed = integer_type(4, true);
      type.members.push_back({"", passed});
    }
    return type;
  }

  Text call(const Expression& expression) {
    const Expression& callee = expression.operands[0];
    const auto passed = std::span(expression.operands).subspan(1);
    Type used = callee.type->is(TypeKind::pointer) ? callee.type->target : callee.type;
    const bool lacks_prototype = !used->has_prototype || (used->is_variadic && used->members.empty());
    const TypeNode made = lacks_prototype ? prototype_for(used, passed) : TypeNode();
    if (lacks_prototype) used = &made;
    const std::string list = '(' + arguments(passed) + ')';
    const Globals::Declared* declared = declaration_of(callee);
    if (declared == nullptr) {
      Text pointer = print(callee);
      return {within(lacks_prototype ? types_.cast_to_pointer(used, pointer) : pointer, Precedence::postfix) + list};
    }
    if (takes_same_arguments(declared->type, used)) {
      const Type result = declared->type->target;
      if (are_spelled_alike(result, used->target)) return {declared->identifier + list};
      if (are_same_word(result, used->target) || (used->target->is(TypeKind::none) && result->is_scalar()))
        return types_.cast(used->target, {declared->identifier + list});
    }
    // GCC warns of a cast that it can see through, and no pragma stops that.
    const std::string hidden = file_.helpers.define("any_function", "void *@(void *function) { return function; }");
    return {within(types_.cast_to_pointer(used, {hidden + "(&" + declared->identifier + ')'}), Precedence::postfix) +
            list};
  }

  Text aggregate(const Expression& expression) {
    if (expression.type->is_scalar()) {
      const std::string helper = file_.helpers.define(
          "two_words", "i64 @(int a, int b) { return (union { int words[2]; i64 whole; }){{a, b}}.whole; }");
      return {helper + '(' + arguments(expression.operands) + ')'};
    }
    const std::vector<Records::Field>& fields = file_.records.fields(expression.type);
    std::vector<std::string> values;
    values.reserve(expression.operands.size());
    for (size_t number = 0; number < expression.operands.size(); ++number)
      values.push_back(fmt::format(".{} = {}", fields.at(number).name, argument(expression.operands[number])));
    return {fmt::format("({}){{{}}}", types_.declaration(expression.type), joined(values, ", "))};
  }

  Text builtin(const Expression& expression) {
    std::string list = arguments(expression.operands);
    Text text;
    if (expression.operation == ir::Op::allocate) {
      text = {"(char*)__builtin_alloca((" + list + ") + 512) + 256", Precedence::sum};
    } else if (expression.operation == ir::Op::entry) {
      text = {list.empty() ? file_.globals.thread_pointer(file_.helpers) : "__builtin_return_address(0)"};
    } else if (const std::optional<std::string> helper = file_.helpers.builtin(expression)) {
      const size_t wanted = expression.operation == ir::Op::system_call ? system_call_operands : 0;
      for (size_t count = expression.operands.size(); count < wanted; ++count) list += ", 0";
      text = {*helper + '(' + list + ')'};
    } else {
      return trap(fmt::format("the operation {} has no C", ir::info(expression.operation).name), expression.type);
    }
    const bool has_its_type = expression.type->is(TypeKind::none) || expression.type->is(TypeKind::floating);
    return has_its_type ? text : types_.cast(expression.type, std::move(text));
  }

  Text reinterpreted(const Expression& expression) {
    const std::string helper = file_.helpers.reinterpret(expression.operands[0].type, expression.type);
    const Text text{helper + '(' + arguments(expression.operands) + ')'};
    return expression.type->is(TypeKind::pointer) ? types_.cast(expression.type, text) : text;
  }

  Text term(const Expression& expression) override {
    switch (expression.kind) {
      case ExpressionKind::floating:
        return floating(expression);
      case ExpressionKind::string:
        return string(expression, false);
      case ExpressionKind::variable: {
        const bool is_in_frame = function_.variables.at(expression.number).storage == Storage::frame;
        return {(is_in_frame ? names_.frame + '.' : "") + names_.variables[expression.number]};
      }
      case ExpressionKind::global:
        return object_at(expression.type, address(expression, is_address_taken(expression, nullptr)));
      case ExpressionKind::function:
      case ExpressionKind::import:
        return named(expression);
      case ExpressionKind::cast:
        return types_.cast(expression.type, print(expression.operands[0]));
      case ExpressionKind::reinterpret:
        return reinterpreted(expression);
      case ExpressionKind::member:
        return field(expression);
      case ExpressionKind::call:
        return call(expression);
      case ExpressionKind::aggregate:
        return aggregate(expression);
      case ExpressionKind::builtin:
        return builtin(expression);
      case ExpressionKind::intrinsic:
        return trap("it traps in the place of " + expression.text, expression.type);
      default:
        return zero(expression.type);
    }
  }

  const Function& function_;
  const LocalNames& names_;
  FileScope& file_;
  std::vector<std::string> limitations_;
};

}  // namespace

LocalNames name_locals(const Function& function, const Identifiers& file) {
  Identifiers identifiers(&file);
  LocalNames names;
  for (const Variable& variable : function.variables) names.variables.push_back(identifiers.take(variable.name));
  names.frame = identifiers.take("frame");
  names.arguments = identifiers.take("arguments");
  names.counter = identifiers.take("word");
  return names;
}

std::string function_text(const Function& function, const LocalNames& names, FileScope& file) {
  return FunctionPrinter(function, names, file).text();
}

}  // namespace rea::native::c
