#include "dalvik/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "bytecode/blocks.h"
#include "dalvik/constants.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

constexpr size_t longest_literal = 200, most_items_shown = 32;
// Class files allow 65,535 bytes, and nothing else makes longer ones.
constexpr size_t longest_compared_literal = 1 << 18;

std::string signed_hex(int64_t value) { return fmt::format("{:#x}", value); }

std::string register_list(const Instruction& instruction) {
  if (instruction.is_range && instruction.register_count > 0)
    return fmt::format("{{v{} .. v{}}}", instruction.reg(0), instruction.reg(instruction.register_count - 1));
  std::string text;
  for (size_t number = 0; number < instruction.register_count; ++number)
    text += fmt::format("{}v{}", number == 0 ? "" : ", ", instruction.reg(number));
  const bool is_list = instruction.is_invoke() || instruction.listed_opcode() == Op::filled_new_array;
  return is_list ? '{' + text + '}' : text;
}

std::string with_operand(std::string_view mnemonic, const Instruction& instruction, std::string_view operand) {
  const std::string registers = register_list(instruction);
  return fmt::format("{}{}{}{}{}", mnemonic, registers.empty() ? "" : " ", registers,
                     operand.empty()     ? ""
                     : registers.empty() ? " "
                                         : ", ",
                     operand);
}

std::string first_items(size_t count, const auto& item) {
  std::vector<std::string> shown;
  shown.reserve(std::min(count, most_items_shown));
  for (size_t number = 0; number < std::min(count, most_items_shown); ++number) shown.push_back(item(number));
  if (count > shown.size()) shown.push_back(fmt::format("and {} more", count - shown.size()));
  return '{' + joined(shown, ", ") + '}';
}

class Lister {
 public:
  Lister(const AppCode& app, const MethodView& method) : app_(app), dex_(method.dex), code_(method.code()) {}

  const Code& code() const { return code_; }

  std::string text(const Instruction& instruction) const {
    try {
      return with_operand(instruction.mnemonic(), instruction, operand(instruction));
    } catch (const Error& error) {
      return with_operand(instruction.mnemonic(), instruction, fmt::format("<{}>", error.message()));
    }
  }

  std::string operand(const Instruction& instruction) const {
    const uint32_t index = instruction.index();
    switch (instruction.operand) {
      case Operand::none:
        return {};
      case Operand::literal:
        return literal(instruction);
      case Operand::target:
        return target(instruction);
      case Operand::string:
        return in_quotes(shortened(decoded(dex_.string(index)), longest_literal));
      case Operand::type:
        return type_name(dex_.type(index));
      case Operand::field:
        return name_of(dex_.field(index));
      case Operand::method:
        return dex_.name_of(dex_.method(index)) + polymorphic_type(instruction);
      case Operand::handle:
        return name_of(dex_, dex_.method_handle(index));
      case Operand::prototype:
        return decoded(dex_.prototype(index).descriptor());
      case Operand::call_site:
        break;
    }
    const CallSite site = read_call_site(dex_, index);
    const MethodId bootstrap = site.bootstrap.is_field ? MethodId() : dex_.method(site.bootstrap.id);
    return fmt::format("{}{} from {}.{}({})", identifier(site.name),
                       decoded(dex_.prototype(site.prototype).descriptor()), type_name(bootstrap.owner),
                       identifier(bootstrap.name), site.arguments.text);
  }

  std::string polymorphic_type(const Instruction& instruction) const {
    if (instruction.listed_opcode() != Op::invoke_polymorphic) return {};
    return ", " + decoded(dex_.prototype(instruction.prototype).descriptor());
  }

 private:
  std::string literal(const Instruction& instruction) const {
    const auto name = may_load_resource(instruction) ? app_.resource_name(instruction.value) : std::nullopt;
    return name ? *name : signed_hex(instruction.value);
  }

  std::string target(const Instruction& instruction) const {
    if (const auto cases = code_.switches.find(instruction.offset); cases != code_.switches.end()) {
      return first_items(cases->second.size(), [&](size_t number) {
        const auto [key, target] = cases->second[number];
        return fmt::format("{}: {}", app_.resource_name(key).value_or(signed_hex(key)), hex(code_.address(target)));
      });
    }
    if (const auto data = code_.arrays.find(instruction.offset); data != code_.arrays.end())
      return first_items(data->second.size(), [&](size_t number) { return signed_hex(data->second.at(number)); });
    return hex(code_.address(instruction.target()));
  }

  const AppCode& app_;
  const Dex& dex_;
  const Code code_;
};

// Which of several widths is chosen depends on the numbering, and so does the nop that aligns a payload.
class ShapeMaker {
 public:
  ShapeMaker(const AppCode& app, const MethodView& method) : app_(app), method_(method), lister_(app, method) {
    uint32_t number = 0;
    for (const Instruction& instruction : code_.instructions) {
      numbers_.push_back(number);
      number += instruction.opcode != Op::nop ? 1 : 0;
    }
    numbers_.push_back(number);
  }

  FunctionShape make(std::span<const CodeIndex::Edge> edges) && {
    shape_.is_whole = !code_.fault;
    attempt([&] { add_heading(); });
    for (const Instruction& instruction : code_.instructions) {
      if (instruction.opcode == Op::nop) continue;
      const Address address = code_.address(instruction.offset);
      shape_.lines.push_back({address});
      attempt([&] { describe(instruction, shape_.lines.back()); });
      for (const CodeIndex::Edge& edge : std::ranges::equal_range(edges, address, {}, &CodeIndex::Edge::from)) {
        if (edge.confidence != Confidence::inferred) add_referent(edge);
      }
    }
    for (const Catch& one : code_.catches) {
      shape_.lines.push_back(
          {code_.address(one.handler), fmt::format("catch {} from {} to {} at {}", decoded(one.type), number(one.start),
                                                   number(one.end), number(one.handler))});
    }
    return std::move(shape_);
  }

 private:
  void attempt(const auto& step) {
    if (fault_in(step)) shape_.is_whole = false;
  }

  int64_t number(uint32_t offset) const { return numbers_[code_.position(offset)]; }

  void add_heading() {
    const Dex& dex = method_.dex;
    ShapeLine line{method_.method.entry, fmt::format("method {} {} {}", method_.method.access.flags, code_.registers,
                                                     decoded(dex.prototype(method_.id().prototype).descriptor()))};
    for (const Annotation& annotation : method_annotations(dex, method_.owner(), method_.method.id))
      line.strings += annotation.text;
    shape_.lines.push_back(std::move(line));
  }

  void add_referent(const CodeIndex::Edge& edge) {
    if (edge.transfers_control() && app_.method_at(edge.to)) shape_.functions.push_back(edge.to);
    const auto value = edge.kind == ReferenceKind::read ? initial_value(app_, edge.to) : std::nullopt;
    if (value) (value->starts_with('"') ? shape_.lines.back().strings : shape_.lines.back().data) = *value;
  }

  void describe(const Instruction& instruction, ShapeLine& line) {
    const DexFile& dex = method_.dex;
    std::string_view mnemonic = instruction.mnemonic();
    if (instruction.opcode < Op::add_int) mnemonic = mnemonic.substr(0, mnemonic.find('/'));
    std::string operand;
    if (instruction.operand == Operand::string) {
      const std::string_view text = dex.string(instruction.index(), longest_compared_literal);
      shape_.is_whole &= text.size() < longest_compared_literal;
      line.strings = in_quotes(decoded(text));
    } else if (instruction.operand == Operand::field) {
      operand = "? " + descriptor_of(dex.field(instruction.index()));
    } else if (instruction.operand == Operand::method) {
      operand = "? " + dex.descriptor_of(dex.method(instruction.index())) + lister_.polymorphic_type(instruction);
    } else if (instruction.operand == Operand::target) {
      operand = destinations(instruction, line);
    } else {
      operand = lister_.operand(instruction);
    }
    line.code = with_operand(mnemonic, instruction, operand);
  }

  std::string destinations(const Instruction& instruction, ShapeLine& line) const {
    const auto distance = [&](uint32_t target) { return number(target) - number(instruction.offset); };
    if (const auto data = code_.arrays.find(instruction.offset); data != code_.arrays.end()) {
      Sha256 digest;
      for (size_t element = 0; element < data->second.size(); ++element)
        digest.add(as_bytes(numeral(data->second.at(element)) + ','));
      line.data = digest.finish();
      return std::to_string(data->second.width);
    }
    const auto cases = code_.switches.find(instruction.offset);
    if (cases == code_.switches.end()) return fmt::format("{:+}", distance(instruction.target()));
    std::string text;
    for (const auto [key, target] : cases->second) text += fmt::format("{}:{:+} ", numeral(key), distance(target));
    return text;
  }

  std::string numeral(int64_t value) const {
    const auto name = std::in_range<int32_t>(value) ? app_.resource_name(value) : std::nullopt;
    return name ? *name : signed_hex(value);
  }

  const AppCode& app_;
  const MethodView& method_;
  const Lister lister_;
  const Code& code_ = lister_.code();
  std::vector<uint32_t> numbers_;  // for each instruction
  FunctionShape shape_;
};

}  // namespace

FunctionBody list_method(const AppCode& app, const MethodView& method) {
  const Lister lister(app, method);
  const Code& code = lister.code();
  FunctionBody body;
  std::vector<bytecode::Step> steps;
  for (const Instruction& instruction : code.instructions) {
    body.instructions.push_back({code.address(instruction.offset), lister.text(instruction)});
    // The nop that aligns a payload is never run.
    if (instruction.opcode == Op::nop && &instruction == &code.instructions.back()) continue;
    steps.push_back({{code.address(instruction.offset), code.address(instruction.end())}, instruction.falls_through()});
    for (const uint32_t target : code.targets(instruction)) steps.back().targets.push_back(code.address(target));
  }
  std::vector<bytecode::Handler> handlers;
  handlers.reserve(code.catches.size());
  for (const Catch& one : code.catches)
    handlers.push_back(
        {.guarded = {code.address(one.start), code.address(one.end)}, .entry = code.address(one.handler)});
  body.blocks = bytecode::basic_blocks(steps, handlers);
  return body;
}

std::string text_at(const AppCode& app, const MethodView& method, Address instruction) {
  const Lister lister(app, method);
  const Code& code = lister.code();
  const size_t position = code.position((instruction - code.start) / 2);
  const bool is_one = position < code.instructions.size() && instruction >= code.start;
  return is_one ? lister.text(code.instructions[position]) : "";
}

std::vector<ConstantUse> uses_of_number(const AppCode& app, const MethodView& method, uint64_t value) {
  const Lister lister(app, method);
  const Code& code = lister.code();
  const auto is_value = [&](int64_t number) {
    return static_cast<uint64_t>(number) == value ||
           (std::in_range<int32_t>(number) && static_cast<uint32_t>(number) == value);
  };
  std::vector<ConstantUse> uses;
  for (const Instruction& instruction : code.instructions) {
    bool is_used = instruction.operand == Operand::literal && is_value(instruction.value);
    if (const auto cases = code.switches.find(instruction.offset); cases != code.switches.end())
      is_used = std::ranges::any_of(cases->second, is_value, &SwitchCase::key);
    if (const auto data = code.arrays.find(instruction.offset); data != code.arrays.end()) {
      for (size_t element = 0; element < data->second.size(); ++element) is_used |= is_value(data->second.at(element));
    }
    if (is_used) uses.push_back({code.address(instruction.offset), lister.text(instruction)});
  }
  return uses;
}

FunctionShape shape_of(const AppCode& app, const CodeIndex& index, const CodeIndex::Function& function) {
  const std::optional<MethodView> method = app.method_at(function.entry);
  return method ? ShapeMaker(app, *method).make(index.edges(function)) : FunctionShape{.is_whole = false};
}

std::optional<std::string> initial_value(const AppCode& app, Address field) {
  std::optional<Constant> value;
  if (const auto fault = fault_in([&] { value = initial_constant(app, field); })) return '<' + *fault + '>';
  // A compiler leaves out the zeros at the end of a class's values, so a zero says nothing.
  constexpr std::array<std::string_view, 7> zeros{"0", "0L", "0f", "0d", "false", "null", "'\\u0000'"};
  if (!value || std::ranges::count(zeros, value->text) != 0) return std::nullopt;
  return app.resource_name(value->int_value.value_or(0)).value_or(value->text);
}

}  // namespace rea::dalvik
