#include "wasm/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "bytecode/blocks.h"
#include "wasm/body.h"
#include "wasm/symbols.h"

namespace rea::wasm {
namespace {

class Printer {
 public:
  Printer(const Image& image, Address entry, std::span<const Reference> references, bool is_portable)
      : image_(image),
        module_(image.module()),
        body_(read_body(module_, image.function_at(entry))),
        references_(references),
        is_portable_(is_portable) {}

  const Body& body() const { return body_; }

  std::string text(const Step& step) const {
    const std::string rest = operands(step);
    return rest.empty() ? step.opcode->name : step.opcode->name + ' ' + std::string(trimmed(rest));
  }

  const Reference* reference_of(const Step& step) const {
    const auto found = std::ranges::equal_range(references_, image_.at(step.offset), {}, &Reference::from);
    return found.empty() ? nullptr : &found.front();
  }

 private:
  std::string type_text(uint64_t type) const {
    constexpr size_t longest = 400;
    return type < module_.types.size() ? shortened(module_.types[type].text, longest) : fmt::format("type {}", type);
  }

  std::string tag_text(uint64_t tag) const {
    if (tag >= module_.tags.size()) return std::to_string(tag);
    const std::string name = escaped(plain_name(module_, module_.tags[tag], Space::tag, tag));
    return is_portable_ ? name : fmt::format("{} ({})", tag, name);
  }

  std::string label_text(const Label& label) const {
    const uint32_t target = body_.blocks[label.block].target();
    return is_portable_ || target == 0 ? fmt::format(" {}", label.depth)
                                       : fmt::format(" {} ({})", label.depth, hex(image_.at(target)));
  }

  std::string control_operands(const Step& step) const {
    std::string text = step.has_type_index ? type_text(step.first) : "";
    for (const ValueType type : step.opens_block() ? std::span(step.types) : std::span<const ValueType>())
      text += type_name(type);
    for (const Label& label : step.labels) {
      if (step.opens_block())
        text += fmt::format(" catch{}{}", label.tag ? "" : "_all", label.with_reference ? "_ref" : "");
      if (label.tag) text += ' ' + tag_text(*label.tag);
      text += label_text(label);
    }
    for (const ValueType type : step.opens_block() ? std::span<const ValueType>() : std::span(step.types))
      text += ' ' + type_name(type);
    return text;
  }

  // The value of a global that never changes is as good as a constant of the code.
  std::string portable_global(uint64_t index) const {
    const Global* global = index < module_.globals.size() ? &module_.globals[index] : nullptr;
    if (global == nullptr) return std::to_string(index);
    return !global->is_mutable && global->initial.number ? fmt::format("? = {}", *global->initial.number) : "?";
  }

  std::string index_operands(const Step& step) const {
    switch (step.code()) {
      case Code::call:
      case Code::return_call:
      case Code::ref_func: {
        const std::optional<Address> function = image_.function_address(step.first);
        return !function ? std::to_string(step.first) : is_portable_ ? "?" : hex(*function);
      }
      case Code::call_ref:
      case Code::return_call_ref:
        return type_text(step.first);
      case Code::call_indirect:
      case Code::return_call_indirect:
        return fmt::format("{} {}", step.second, type_text(step.first));
      case Code::catch_:
      case Code::throw_:
        return tag_text(step.first);
      case Code::global_get:
      case Code::global_set:
        return is_portable_ ? portable_global(step.first) : std::to_string(step.first);
      case Code::memory_init:
      case Code::data_drop:
        if (is_portable_) return "?";
        break;
      default:
        break;
    }
    const bool is_of_type = step.code() >= Code::struct_new && step.code() < Code::ref_test;
    const std::string first = is_of_type && is_portable_ ? type_text(step.first) : std::to_string(step.first);
    return step.opcode->immediate == Immediate::two_indexes ? fmt::format("{} {}", first, step.second) : first;
  }

  std::string number(const Step& step) const {
    if (reference_of(step) == nullptr) return std::to_string(static_cast<int64_t>(step.first));
    return is_portable_ ? "?" : hex(step.first);
  }

  std::string memory_operands(const Step& step) const {
    std::string text = step.second != 0 ? std::to_string(step.second) : "";
    if (step.first != 0) text += " offset=" + number(step);
    if (step.opcode->immediate == Immediate::memory_lane) text += fmt::format(" {}", step.lane);
    return text;
  }

  std::string operands(const Step& step) const {
    switch (step.opcode->immediate) {
      case Immediate::none:
      case Immediate::reserved:
        return {};
      case Immediate::one_index:
      case Immediate::two_indexes:
        return index_operands(step);
      case Immediate::integer:
        return number(step);
      case Immediate::float32:
      case Immediate::float64:
        return float_text(step.first, step.is(Code::f64_const));
      case Immediate::vector:
        return fmt::format("i32x4 {:#010x} {:#010x} {:#010x} {:#010x}", step.first & UINT32_MAX, step.first >> 32,
                           step.second & UINT32_MAX, step.second >> 32);
      case Immediate::lane:
        return std::to_string(step.lane);
      case Immediate::memory:
      case Immediate::memory_lane:
        return memory_operands(step);
      default:
        return step.is(Code::ref_null) ? heap_type_name(step.types[0].heap) : control_operands(step);
    }
  }

  const Image& image_;
  const Module& module_;
  Body body_;
  std::span<const Reference> references_;
  bool is_portable_;
};

std::vector<BasicBlock> blocks_of(const Image& image, const Body& body) {
  std::vector<bytecode::Step> steps;
  std::vector<bytecode::Handler> handlers;
  for (const Step& step : body.steps) {
    const Block& block = body.blocks[step.block];
    bytecode::Step& made = steps.emplace_back(AddressRange{image.at(step.offset), image.at(step.end)});
    made.falls_through = step.falls_through() && !step.divides_block() && !(step.is(Code::end) && step.block == 0);
    const auto go_to = [&](uint32_t offset) {
      if (offset != 0) made.targets.push_back(image.at(offset));
    };
    const auto handle_at = [&](uint32_t offset) {
      if (offset != 0 && block.first_arm_end != 0)
        handlers.push_back(
            {.guarded = {image.at(block.start), image.at(block.first_arm_end)}, .entry = image.at(offset)});
    };
    for (const Label& label : step.labels) {
      const uint32_t target = body.blocks[label.block].target();
      step.opens_block() ? handle_at(target) : go_to(target);
    }
    if (step.is(Code::if_)) go_to(block.first_arm_end == block.end ? block.end : block.first_arm_end + 1);
    if (step.divides_block()) go_to(block.end);
    if (step.divides_block() && !step.is(Code::else_)) handle_at(step.end);
  }
  return bytecode::basic_blocks(steps, handlers);
}

}  // namespace

std::string float_text(uint64_t bits, bool is_double) {
  const std::string text = is_double ? fmt::format("{}", std::bit_cast<double>(bits))
                                     : fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(bits)));
  const uint64_t payload = bits & ((uint64_t{1} << (is_double ? 52 : 23)) - 1);
  return text.ends_with("nan") ? text + ':' + hex(payload) : text;
}

FunctionBody listing_of(const Image& image, const FunctionFacts& function) {
  const Printer printer(image, function.entry, function.references, false);
  FunctionBody listing{.blocks = blocks_of(image, printer.body())};
  for (const Step& step : printer.body().steps)
    listing.instructions.push_back({image.at(step.offset), printer.text(step)});
  return listing;
}

std::vector<PortableInstruction> portable_listing_of(const Image& image, const FunctionFacts& function) {
  const Printer printer(image, function.entry, function.references, true);
  const DefinedType* type = image.module().type_of_function(image.function_at(function.entry));
  std::vector<PortableInstruction> lines{{{function.entry, "func " + (type != nullptr ? type->text : "")}}};
  const std::vector<Step>& steps = printer.body().steps;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    lines.push_back({{image.at(step->offset), printer.text(*step)}});
    const Reference* reference = printer.reference_of(*step);
    if (reference == nullptr || may_take_address(reference->kind)) continue;
    // A constant's load most often comes next.
    const bool is_loaded_next = step->opcode->access_size == 0 && step + 1 != steps.end();
    lines.back().access_size = std::max<uint8_t>(step[is_loaded_next ? 1 : 0].opcode->access_size, 1);
  }
  return lines;
}

std::string text_at(const Image& image, Address function, Address instruction) {
  const Printer printer(image, function, {}, false);
  const auto found = std::ranges::equal_range(printer.body().steps, instruction, {},
                                              [&](const Step& step) { return image.at(step.offset); });
  return found.empty() ? "" : printer.text(found.front());
}

std::vector<ConstantUse> uses_of_number(const Image& image, const FunctionFacts& function, uint64_t value) {
  const Printer printer(image, function.entry, function.references, false);
  std::vector<ConstantUse> uses;
  for (const Step& step : printer.body().steps) {
    const bool is_constant = step.code() >= Code::i32_const && step.code() <= Code::f64_const;
    if ((is_constant || (step.opcode->access_size != 0 && step.first != 0)) &&
        (step.first == value || (step.is(Code::i32_const) && (step.first & UINT32_MAX) == value)))
      uses.push_back({image.at(step.offset), printer.text(step)});
  }
  return uses;
}

}  // namespace rea::wasm
