#include "replay/report.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/reflect.h"
#include "domain/names.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

constexpr uint64_t longest_text = 4096, longest_row = 256;

bool is_text(std::string_view bytes) {
  const auto is_shown = [](char byte) {
    return static_cast<uint8_t>(byte) >= ' ' || byte == '\n' || byte == '\t' || byte == '\r';
  };
  return std::ranges::all_of(bytes, is_shown) && valid_utf8(bytes) == bytes;
}

std::string listed(const std::set<std::string>& names) {
  constexpr size_t most = 12;
  return listed_briefly(names, most, [](const std::string& name) { return shortened(name, 80); });
}

}  // namespace

std::string final_bytes(const Memory& memory, const Outcome& outcome, uint64_t address, uint64_t most) {
  for (const HeapBlock& block : outcome.heap) {
    if (address - block.address < block.bytes.size()) return block.bytes.substr(address - block.address, most);
  }
  std::string bytes(as_text(memory.view(address)).substr(0, most));
  for (auto line = std::ranges::lower_bound(outcome.lines, address - address % Line::size, {}, &Line::address);
       line != outcome.lines.end() && line->address < address + bytes.size(); ++line) {
    for (uint64_t at = std::max(address, line->address);
         at < std::min(address + bytes.size(), line->address + Line::size); ++at)
      bytes[at - address] = static_cast<char>(line->after.at(at - line->address));
  }
  return bytes;
}

std::string Report::reason() const {
  const Stop& stop = outcome_.stop;
  const bool has_place =
      stop.status != RunStatus::exited && world_.memory.is_in(Memory::Kind::image, outcome_.last_block);
  const std::string where = has_place ? ", in the block at " + place(outcome_.last_block) : "";
  if (!stop.reason.empty()) return stop.reason + where;
  const char* verb = stop.cause == Stop::Cause::read    ? "reads"
                     : stop.cause == Stop::Cause::write ? "writes to"
                                                        : "jumps to";
  return fmt::format("it {} {}, which it may not{}", verb, place(stop.address), where);
}

Json Report::value(uint64_t bits, c::Type type) const {
  if (type == nullptr) type = c::integer_type(8, false);
  const bool may_point = !is_floating(type) && type->size == world_.abi.word_size();
  // A number is taken for an address only where few numbers are.
  const bool is_sure = is_pointer(type) || (type->size == 8 && bits >> 32 != 0);
  const auto name = may_point && is_sure ? places_.name(bits, outcome_) : std::nullopt;
  return name ? to_json(*name) : is_pointer(type) && bits != 0 ? Json(hex(bits)) : number_json(bits, type);
}

Json Report::result(c::Type type) const {
  JsonArray parts;
  for (const auto& [offset, scalar] : scalars_of(type))
    parts.push_back(value(world_.words.number_in(as_bytes(outcome_.result).subspan(offset, scalar->size)), scalar));
  return type->is_scalar() ? parts[0] : parts.empty() ? Json(hex_digits(as_bytes(outcome_.result))) : parts;
}

std::optional<std::string> Report::text_at(uint64_t address) const {
  if (world_.memory.is_in(Memory::Kind::stack, address)) return std::nullopt;
  const std::string bytes = final_bytes(world_.memory, outcome_, address, longest_text);
  const std::string text = bytes.substr(0, bytes.find('\0'));
  return !bytes.empty() && is_text(text) ? std::optional(text) : std::nullopt;
}

void Report::add_write(uint64_t address, std::string_view bytes, std::vector<MemoryWrite>& rows) const {
  const uint64_t word = world_.abi.word_size();
  // Each pointer has a row to itself.
  for (uint64_t at = round_up(address, word) - address; at + word <= bytes.size(); at += word) {
    const uint64_t bits = world_.words.number_in(as_bytes(bytes.substr(at, word)));
    // One in sixteen of all 32-bit numbers lies in the heap.
    const bool is_by_chance =
        word == 4 && world_.memory.is_in(Memory::Kind::heap, bits) && outcome_.block_at(bits) == nullptr;
    if (const auto target = places_.name(bits, outcome_); target && !is_by_chance && !is_text(bytes.substr(at, word))) {
      if (at != 0) add_write(address, bytes.substr(0, at), rows);
      rows.push_back({place(address + at), hex_digits(as_bytes(bytes.substr(at, word))), {}, target});
      bytes.remove_prefix(at + word);
      address += at + word;
      at = -word;
    }
  }
  for (uint64_t at = 0; at < bytes.size(); at += longest_row) {
    const std::string_view part = bytes.substr(at, longest_row), text = part.substr(0, part.find_last_not_of('\0') + 1);
    rows.push_back({place(address + at), hex_digits(as_bytes(part))});
    if (text.size() > 1 && is_text(text)) rows.back().as_text = text;
  }
}

std::vector<MemoryWrite> Report::writes() const {
  std::vector<MemoryWrite> rows;
  std::string run;
  uint64_t end = 0;
  for (const Line& line : outcome_.lines) {
    for (uint64_t at = 0; at < Line::size; ++at) {
      if ((line.written >> at & 1) == 0) continue;
      const bool starts_object = world_.memory.is_in(Memory::Kind::image, end) &&
                                 !world_.subject.index.symbols_at(world_.in_file(end)).empty();
      if (line.address + at != end || starts_object) add_write(end - run.size(), run, rows), run.clear();
      run += static_cast<char>(line.after.at(at));
      end = line.address + at + 1;
    }
  }
  add_write(end - run.size(), run, rows);
  constexpr uint64_t longest_block = 1 << 20;
  for (const auto& [address, bytes] : outcome_.heap)
    add_write(address,
              std::string_view(bytes).substr(
                  0, std::min(bytes.find_last_not_of(static_cast<char>(fresh_heap_byte)) + 1, longest_block)),
              rows);
  return rows;
}

CallMade Report::call(const OutwardCall& made) const {
  CallMade row{.name = made.name, .printed = made.printed};
  if (!made.is_modelled) row.unmodelled = true;
  for (const Argument& argument : made.arguments) {
    const auto name = made.is_modelled ? places_.name(argument.bits, outcome_) : std::nullopt;
    if (argument.content && !argument.is_structured && is_pointer(argument.type) && argument.type->target->size == 2) {
      row.arguments.emplace_back(JsonObject{{"text", utf8_from_utf16(as_bytes(*argument.content))}});
    } else if (argument.content) {
      row.arguments.push_back(is_text(*argument.content)
                                  ? JsonObject{{"text", *argument.content}}
                                  : JsonObject{{"hex", hex_digits(as_bytes(*argument.content))}});
    } else if (const auto text = argument.is_guessed && !world_.memory.is_writable(argument.bits)
                                     ? text_at(argument.bits)
                                     : std::nullopt;
               text && !text->empty()) {
      row.arguments.emplace_back(JsonObject{{"text", *text}});
    } else {
      row.arguments.push_back(name ? to_json(*name) : value(argument.bits, argument.type));
    }
  }
  return row;
}

void Unmodelled::add(const World& world, const Outcome& outcome) {
  for (const OutwardCall& call : outcome.calls) {
    if (!call.is_modelled) calls_.insert(call.name);
  }
  for (const Span& read : outcome.reads) {
    if (world.memory.is_in(Memory::Kind::devices, read.start)) devices_.insert(hex(read.start));
    const Import* import = world.object_import_at(read.start);
    if (import != nullptr && initial_value(*import) == 0 && import->name != "_iob") objects_.insert(import->name);
  }
}

void Unmodelled::declare(Coverage& coverage) const {
  if (!calls_.empty())
    coverage.add_gap("recorded and not run, so they gave only call_results and call_outputs, or zeros: " +
                     listed(calls_));
  if (!devices_.empty())
    coverage.add_gap("device registers were read as plain memory, which is zero unless globals sets it: " +
                     listed(devices_));
  if (!objects_.empty()) coverage.add_gap("imported objects were read as zeros: " + listed(objects_));
}

Grounds replay_grounds(const Subject& subject, const CodeIndex::Function& function) {
  Grounds grounds{.confidence = Confidence::observed,
                  .authority = Authority::controlled_replay,
                  .locations = {rea::Location::at(function.entry)}};
  const auto ranges = subject.index.ranges(function);
  grounds.coverage.add_scope({place_at(subject.index, function.entry).name, ranges.front().start, ranges.back().end});
  for (std::string& gap : subject.model.program().load_gaps()) grounds.coverage.add_gap(std::move(gap));
  grounds.environment =
      Environment{emulator_name(), std::string(name_of(subject.image.format)),
                  std::string(name_of(subject.image.architecture)), "emulated, with no access to the host"};
  return grounds;
}

}  // namespace rea::replay
