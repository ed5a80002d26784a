#include "domain/function_shape.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "domain/generated_names.h"
#include "domain/imports.h"
#include "domain/names.h"
#include "domain/script_files.h"
#include "domain/source_code.h"

namespace rea {
namespace {

constexpr unsigned deepest_pointer = 3;
constexpr size_t most_functions_of_table = 256;

std::string short_digest(std::string_view text) { return sha256(as_bytes(text)).substr(0, 32); }

// A minifier chooses it, it is made of such names, or it is that of a file, in which a bundler puts a hash.
bool changes_between_builds(const CodeIndex& index, const CodeIndex::Symbol& symbol) {
  if (symbol.kind == SymbolKind::import || symbol.kind == SymbolKind::label) return false;
  return symbol.source == NameSource::minified || symbol.source == NameSource::usage ||
         (symbol.source == NameSource::declaration && has_script_name(index.text(symbol.name)));
}

// The targets that a table of offsets or addresses leads to, if those are just the targets of one jump.
std::vector<Address> cases_in(Bytes table, size_t entry_size, const std::set<Address>& targets, std::endian order) {
  const auto entry = [&](size_t place) {
    return ByteReader(table.subspan(place * entry_size, entry_size), "a table", order).word(entry_size);
  };
  if (table.size() / entry_size < targets.size()) return {};
  // Whatever the entries count from, the first of them leads to one of the targets.
  for (const Address first : targets) {
    std::vector<Address> cases;
    for (size_t place = 0; place < table.size() / entry_size; ++place) {
      const uint64_t distance = entry(place) - entry(0);
      const Address target =
          first + (entry_size == 4 ? static_cast<uint64_t>(static_cast<int32_t>(distance)) : distance);
      if (!targets.contains(target)) break;
      cases.push_back(target);
    }
    if (cases.size() >= targets.size() && std::set(cases.begin(), cases.end()) == targets) return cases;
  }
  return {};
}

}  // namespace

class Shaper::Maker {
 public:
  Maker(const Shaper& shaper, const CodeIndex::Function& function)
      : shaper_(shaper),
        index_(shaper.index_),
        function_(function),
        body_(shaper.model_.program().portable_body(index_.facts(function))) {
    for (const PortableInstruction& instruction : body_) numbers_.emplace_back(instruction.address, numbers_.size());
    std::ranges::sort(numbers_);
    for (const Flow& flow : index_.flows(function)) {
      if (flow.kind == FlowKind::switch_case) switches_[flow.from].insert(flow.to);
      shape_.is_whole &= flow.kind != FlowKind::undecodable;
    }
  }

  FunctionShape make() && {
    shape_.lines.reserve(body_.size());
    for (PortableInstruction& instruction : body_) {
      ShapeLine line{instruction.address, std::move(instruction.text)};
      const auto edges =
          std::ranges::equal_range(index_.edges(function_), instruction.address, {}, &CodeIndex::Edge::from);
      if (instruction.target && edges.empty()) line.code += label(*instruction.target, instruction.address);
      for (const CodeIndex::Edge& edge : edges) {
        // The targets that an analyst gave a call are no part of the code.
        if (!edge.transfers_control() || edge.confidence != Confidence::inferred)
          add_referent(line, edge, instruction.access_size);
      }
      shape_.lines.push_back(std::move(line));
    }
    return std::move(shape_);
  }

 private:
  // Padding is left out, so a jump to it is one to what follows.
  ptrdiff_t number_of(Address address) const {
    const auto found = std::ranges::lower_bound(numbers_, address, {}, &Number::first);
    return found != numbers_.end() ? found->second : -1;
  }

  // By distance, so that an insertion changes only the jumps that cross it.
  std::string label(Address target, Address from) const {
    return fmt::format(" {:+}", number_of(target) - number_of(from));
  }

  bool add_switch_table(ShapeLine& line, Address table) {
    const Region* region = switches_.empty() ? nullptr : shaper_.model_.region_at(table);
    if (region == nullptr) return false;
    const Bytes bytes = shaper_.object_bytes(table, 0);
    for (const auto& [jump, targets] : switches_) {
      for (const size_t size : {4, 8, 2}) {
        std::string labels;
        for (const Address target : cases_in(bytes, size, targets, shaper_.model_.program().data_model().byte_order))
          labels += label(target, jump);
        if (labels.empty()) continue;
        line.code += " cases" + labels;
        shape_.switch_tables.push_back(table);
        shaper_.content(table, 0, deepest_pointer);  // so that it is not loose
        return true;
      }
    }
    return false;
  }

  void add_referent(ShapeLine& line, const CodeIndex::Edge& edge, uint64_t size) {
    const Address to = edge.to;
    const Region* region = shaper_.model_.region_at(to);
    if (const auto* import = import_at(index_, to)) {
      line.code += ' ' + std::string(index_.text(import->name));
    } else if (index_.function_at(to) != nullptr) {
      shape_.functions.push_back(to);
    } else if (size == 0 && index_.function_containing(to) == &function_) {
      line.code += label(to, line.address);
    } else if (region != nullptr && !add_switch_table(line, to)) {
      const Content& content = shaper_.content(to, size, 0);
      line.strings += content.text;
      line.data += content.digest;
      shape_.functions.insert(shape_.functions.end(), content.functions.begin(), content.functions.end());
      const bool is_guess =
          edge.confidence == Confidence::inferred && size == 0 && content.text.empty() && content.digest.empty();
      if (region->writable || is_guess) shape_.globals.push_back(to);
      if (is_guess) shape_.guesses.push_back(to);
    }
  }

  using Number = std::pair<Address, ptrdiff_t>;

  const Shaper& shaper_;
  const CodeIndex& index_;
  const CodeIndex::Function& function_;
  std::vector<PortableInstruction> body_;
  std::vector<Number> numbers_;
  std::map<Address, std::set<Address>> switches_;
  FunctionShape shape_;
};

const ShapeSource* own_shapes(const Program& program) {
  return program.source_code() != nullptr ? program.source_code() : dynamic_cast<const ShapeSource*>(&program);
}

FunctionShape Shaper::shape(const CodeIndex::Function& function) const {
  const ShapeSource* source = own_shapes(model_.program());
  return source != nullptr ? source->shape(index_, function) : Maker(*this, function).make();
}

std::vector<LooseData> Shaper::loose_data(AddressRange range) const {
  std::vector<LooseData> found;
  for (Address start = range.start; start < range.end;) {
    const Address end = std::min(index_.referenced_above(start).value_or(range.end), range.end);
    const auto taken = contents_.lower_bound({start, 0, 0});
    const bool is_in_string =
        index_.string_containing(start) != nullptr && index_.string_containing(start)->range.start != start;
    if ((taken == contents_.end() || std::get<0>(taken->first) != start) && !is_in_string) {
      const Content own = read_content(start, 0, deepest_pointer);
      if (!own.text.empty() || !own.digest.empty()) found.push_back({start, end, short_digest(own.text + own.digest)});
    }
    start = end;
  }
  return found;
}

std::string Shaper::digest_at(Address address) const {
  // The text of a variable is its name, which a minifier chooses.
  if (model_.program().source_code() != nullptr) return short_digest("");
  const Content& found = content(address, 0, 0);
  return short_digest(found.text + found.digest);
}

// Nothing in a stripped file says where an object ends, so it is taken to end where the next thing is referred to.
// Symbols are not asked, so that a file compares equal to its stripped self.
Bytes Shaper::object_bytes(Address address, uint64_t least) const {
  const Region* region = model_.region_at(address);
  if (region == nullptr || address - region->range.start >= region->bytes.size()) return {};
  const Bytes rest = region->bytes.subspan(address - region->range.start);
  const CodeIndex::String* string = least == 0 ? index_.string_containing(address) : nullptr;
  // A linker stores "d" in the tail of "%d", which is too short to be listed as a string.
  const auto is_text = [](uint8_t byte) { return byte >= '\t' && byte < 0x7f; };
  const Bytes start = rest.first(least == 0 ? std::min<size_t>(rest.size(), 8) : 0);
  least = std::max<uint64_t>(least, string != nullptr ? string->range.end - address
                                                      : std::ranges::find_if_not(start, is_text) - start.begin());
  // Real-mode code passes the address of a variable as a plain number, so what follows a string is seldom its own.
  if (string != nullptr && model_.program().data_model().pointer_size == 2)
    return rest.first(std::min(least, rest.size()));
  Address end = index_.referenced_above(address + std::max<uint64_t>(least, 1) - 1).value_or(region->range.end);
  if (region->executable) {
    const auto next = std::ranges::upper_bound(index_.functions(), address, {}, &CodeIndex::Function::entry);
    end = index_.function_containing(address) != nullptr ? address + least
          : next != index_.functions().end()             ? std::min(end, next->entry)
                                                         : end;
  }
  return rest.first(std::min<uint64_t>(rest.size(), end - address));
}

const Shaper::Content& Shaper::content(Address address, uint64_t least, unsigned depth) const {
  std::unique_lock lock(mutex_);
  if (const auto known = contents_.find({address, least, depth}); known != contents_.end()) return known->second;
  lock.unlock();
  Content read = read_content(address, least, depth);
  lock.lock();
  return contents_.try_emplace({address, least, depth}, std::move(read)).first->second;
}

Shaper::Content Shaper::read_content(Address address, uint64_t least, unsigned depth) const {
  std::string bytes(as_text(object_bytes(address, least)));
  std::string pointed_to;
  Content found;
  const auto pointers = index_.pointers_in({address, address + bytes.size()});
  for (const CodeIndex::Edge& pointer : pointers) {
    // A table of offsets has entries narrower than a pointer.
    const bool is_whole =
        model_.program().pointer_at(pointer.from) == pointer.to || import_at(index_, pointer.to) != nullptr;
    const size_t offset = pointer.from - address;
    // A real-mode pointer is an offset, and a segment too if it is relocated.
    const size_t word = model_.program().data_model().pointer_size;
    const bool is_near = word == 2 && pointer.confidence == Confidence::inferred;
    const size_t size = std::min(is_near ? 2 : is_whole ? std::max<size_t>(word, 4) : 4, bytes.size() - offset);
    bytes.replace(offset, size, size, '\1');
    if (const auto* import = import_at(index_, pointer.to)) {
      pointed_to += index_.text(import->name);
    } else if (const CodeIndex::Function* function = index_.function_containing(pointer.to)) {
      if (depth == 0 && function->entry == pointer.to && found.functions.size() < most_functions_of_table)
        found.functions.push_back(pointer.to);
    } else if (depth < deepest_pointer) {
      const Content& inner = content(pointer.to, 0, depth + 1);
      pointed_to += inner.text + inner.digest;
    }
    pointed_to += ',';
  }
  bytes.erase(bytes.find_last_not_of('\0') + 1);
  const CodeIndex::String* string = least == 0 && pointers.empty() ? index_.string_containing(address) : nullptr;
  const bool is_short_text = least == 0 && pointers.empty() && !bytes.empty() &&
                             escaped(bytes).size() <= 2 * bytes.size() && !bytes.contains('\0');
  if (string != nullptr || is_short_text)
    found.text = in_quotes(string != nullptr ? string_at(index_, address, SIZE_MAX).value_or("") : bytes);
  const uint64_t said = string != nullptr ? string->range.end - address : is_short_text ? bytes.size() : 0;
  if (bytes.size() > said) found.digest = short_digest(bytes + pointed_to);
  return found;
}

std::string FunctionShape::digest() const {
  std::string text;
  for (const ShapeLine& line : lines) text += line.code + line.strings + line.data + '\n';
  return short_digest(text);
}

std::optional<std::string> own_name(const CodeIndex& index, Address address) {
  const CodeIndex::Symbol* nearest = index.symbol_containing(address);
  for (const CodeIndex::Symbol& symbol : index.symbols_at(nearest != nullptr ? nearest->address : address)) {
    if (!symbol.is_observed() || changes_between_builds(index, symbol)) continue;
    std::string name = without_ordinals(index.text(symbol.name));
    if (const size_t dot = name.find_last_not_of("0123456789"); dot != std::string::npos && name[dot] == '.')
      name.resize(dot);
    return symbol.address == address ? name : name + '+' + hex(address - symbol.address);
  }
  return std::nullopt;
}

}  // namespace rea
