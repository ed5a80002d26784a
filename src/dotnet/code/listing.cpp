#include "dotnet/code/listing.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text.h"
#include "bytecode/blocks.h"
#include "domain/generated_names.h"
#include "dotnet/metadata/attributes.h"
#include "dotnet/metadata/declarations.h"

namespace rea::dotnet {
namespace {

using bytecode::HandlerKind;

class Lister {
 public:
  Lister(const Assembly& assembly, uint32_t method, Spelling spelling)
      : body(read_body(assembly, method)),
        assembly_(assembly),
        speller_(assembly, {Table::method, method}),
        spelling_(spelling) {}

  std::string text(const Instruction& instruction) const {
    const std::string operand = or_cause(instruction.token(), [&] { return operand_of(instruction); });
    return std::string(instruction.opcode->name) + (operand.empty() ? "" : " ") + operand;
  }

  std::string locals() const {
    return ".locals " + or_cause(body.locals, [&] {
             std::vector<std::string> locals;
             for (const Type& type : locals_of(assembly_, body)) {
               locals.push_back(fmt::format("{}: {}{}", locals.size(), type.is(Element::pinned) ? "pinned " : "",
                                            speller_.type(type, is_exact() ? spelling_ : Spelling::brief)));
             }
             return joined(locals, ", ");
           });
  }

  std::string text(const Clause& clause) const {
    const std::string kind =
        clause.kind == HandlerKind::typed
            ? "catch " + or_cause(clause.caught, [&] { return speller_.type(clause.caught, spelling_); })
        : clause.kind == HandlerKind::filtered ? "filter " + label(clause.filter)
        : clause.kind == HandlerKind::finally  ? "finally"
                                               : "fault";
    return fmt::format(".try {} to {} {} handler {} to {}", label(clause.guarded.start), label(clause.guarded.end),
                       kind, label(clause.handler.start), label(clause.handler.end));
  }

  const Body body;

 private:
  bool is_exact() const { return spelling_ == Spelling::exact; }

  static std::string or_cause(Token token, const auto& spell) {
    std::string text;
    Gaps faults;
    return attempt(faults, [&] { text = spell(); }) ? text : fmt::format("{:#010x} /* {} */", token.value(), faults[0]);
  }

  std::string label(Address address) const {
    if (!is_exact()) return hex(address);
    const std::optional<size_t> number = body.number_at(address);
    return number ? fmt::format("L{}", *number) : fmt::format("+{}", address - body.code.start);
  }

  std::string types(std::span<const Type> list) const {
    std::vector<std::string> names;
    names.reserve(list.size());
    for (const Type& type : list) names.push_back(speller_.type(type, spelling_));
    return joined(names, ", ");
  }

  std::string member(Token token) const {
    const Member named = read_member(assembly_, token);
    // ldtoken may name a generic method itself, whose type parameters are not those of the method at hand.
    const bool is_open = named.signature.arity != 0 && named.arguments.of_method.empty() && named.owner.parts.empty();
    if (!is_exact()) return is_open ? speller_.definition(named) : speller_.member(named, spelling_);
    std::string text = speller_.member(named, spelling_);
    if (named.token.is(Table::method) && assembly_.implementation(named.token.row) == Implementation::platform_invoke) {
      const PlatformImport import = platform_import(assembly_, named.token.row);
      text += fmt::format(" = {} in {}", import.entry_point, import.library);
    }
    for (const auto* arguments : {&named.arguments.of_type, &named.arguments.of_method}) {
      if (!arguments->empty()) text += " <" + types(*arguments) + '>';
    }
    return text;
  }

  std::string operand_of(const Instruction& instruction) const {
    const Token token = instruction.token();
    switch (instruction.opcode->operand) {
      case Operand::none:
        return "";
      case Operand::float32:
        return number_text(Element::float32, instruction.number);
      case Operand::float64:
        return number_text(Element::float64, instruction.number);
      case Operand::near_target:
      case Operand::target:
      case Operand::targets: {
        std::vector<std::string> labels;
        labels.reserve(instruction.targets.size());
        for (const Address target : instruction.targets) labels.push_back(label(target));
        return joined(labels, ", ");
      }
      case Operand::string:
        return is_exact() ? "" : in_quotes(utf8_from_utf16(literal(assembly_, token)));
      case Operand::signature: {
        Signature called = called_signature(assembly_, token);
        called.parameters.push_back(called.result);
        return (called.has_this ? "instance " : "") +
               speller_.type({Element::function, {}, 0, called.parameters}, spelling_);
      }
      default:
        if (!instruction.opcode->has_token()) return std::to_string(instruction.number);
        return instruction.has_type() ? speller_.type(token, spelling_) : member(token);
    }
  }

  const Assembly& assembly_;
  Speller speller_;
  Spelling spelling_;
};

std::vector<BasicBlock> blocks_of(const Body& body) {
  std::vector<bytecode::Step> steps;
  steps.reserve(body.instructions.size());
  for (const Instruction& next : body.instructions)
    steps.push_back({next.range, next.opcode->falls_through, next.targets});
  std::vector<bytecode::Handler> handlers;
  handlers.reserve(body.clauses.size());
  for (const Clause& clause : body.clauses)
    handlers.push_back({clause.guarded, clause.kind, clause.handler.start, "", clause.filter});
  return bytecode::basic_blocks(steps, handlers);
}

std::string declaration_of(const Assembly& assembly, Token token) {
  const Member method = read_member(assembly, token);
  const Speller speller(assembly, token);
  std::string text = joined(attribute_lines(assembly, method), " ") + modifiers_of(assembly, token);
  text += speller.type(method.signature.result, Spelling::exact);
  for (const Type& parameter : method.signature.parameters) text += ", " + speller.type(parameter, Spelling::exact);
  return text;
}

}  // namespace

FunctionBody list_method(const Assembly& assembly, uint32_t method) {
  const Lister lister(assembly, method, Spelling::full);
  const Body& body = lister.body;
  FunctionBody listed{{}, blocks_of(body)};
  if (body.locals) listed.instructions.push_back({body.header, lister.locals()});
  for (const Instruction& next : body.instructions)
    listed.instructions.push_back({next.range.start, lister.text(next)});
  for (const Clause& clause : body.clauses) listed.instructions.push_back({clause.address, lister.text(clause)});
  return listed;
}

std::string instruction_text(const Assembly& assembly, uint32_t method, Address address) {
  const Lister lister(assembly, method, Spelling::full);
  const std::optional<size_t> number = lister.body.number_at(address);
  return number ? lister.text(lister.body.instructions[*number]) : "";
}

std::vector<ConstantUse> uses_of_constant(const Assembly& assembly, uint32_t method, uint64_t value) {
  const Lister lister(assembly, method, Spelling::full);
  std::vector<ConstantUse> uses;
  for (const Instruction& next : lister.body.instructions) {
    const auto bits = static_cast<uint64_t>(next.number);
    const bool is_narrow = next.opcode->element == Element::int32;
    if (next.is("ldc") && (bits == value || (is_narrow && static_cast<uint32_t>(bits) == value)))
      uses.push_back({next.range.start, lister.text(next)});
  }
  return uses;
}

FunctionShape shape_of(const Assembly& assembly, uint32_t method) {
  const Lister lister(assembly, method, Spelling::exact);
  const Body& body = lister.body;
  const Token token{Table::method, method};
  Gaps faults;
  FunctionShape shape;
  const auto add = [&](Address address, const std::string& code) -> ShapeLine& {
    shape.is_whole &= !code.ends_with("*/");
    return shape.lines.emplace_back(address, without_ordinals(code));
  };
  attempt(faults, [&] { add(assembly.address_of(token), ".method " + declaration_of(assembly, token)); });
  if (body.locals) add(body.header, lister.locals());
  for (const Instruction& next : body.instructions) {
    ShapeLine& line = add(next.range.start, lister.text(next));
    attempt(faults, [&] {
      if (next.is("ldstr")) line.strings = utf8_from_utf16(literal(assembly, next.token()));
      // Half of a surrogate pair has no UTF-8, and would look like any other.
      if (line.strings.contains("\uFFFD")) line.data = sha256(literal(assembly, next.token()));
      const bool has_field = next.opcode->has_token() && next.token().is(Table::field);
      if (const Bytes data = has_field ? assembly.initial_data(next.token().row) : Bytes(); !data.empty())
        line.data = sha256(data);
    });
  }
  for (const Clause& clause : body.clauses) add(clause.address, lister.text(clause));
  shape.is_whole &= faults.empty() && body.faults.empty();
  return shape;
}

}  // namespace rea::dotnet
