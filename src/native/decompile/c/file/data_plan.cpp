#include "native/decompile/c/file/data_plan.h"
#include "native/decompile/subject.h"

#include <algorithm>
#include <bit>

namespace rea::native::c {
namespace {

using Kind = Pointee::Kind;

// How far before its table a base is usually put, and how far at the most.
constexpr uint64_t usual_bias = 64;
constexpr uint64_t largest_bias = 0x10000;
// Zeros cost nothing in a blob of their own, and their full size beside other bytes.
constexpr uint64_t largest_neighbour = 1 << 20;
constexpr uint64_t page_size = 4096;

bool holds_data(const Section& section) { return section.role == SectionRole::data; }

AddressRange spanning(AddressRange one, AddressRange other) {
  return {std::min(one.start, other.start), std::max(one.end, other.end)};
}

uint64_t alignment_of(Address address) { return uint64_t{1} << std::countr_zero(address.value | page_size); }

}  // namespace

const CodeIndex::Symbol* sized_symbol_at(const CodeIndex& index, Address address) {
  const CodeIndex::Symbol* found = index.symbol_containing(address);
  if (found == nullptr) return nullptr;
  found = &*std::ranges::max_element(index.symbols_at(found->address), {}, &CodeIndex::Symbol::size);
  return found->size == 0 ? nullptr : found;
}

DataPlan::DataPlan(const Image& image, const CodeIndex& index) : image_(image), index_(index) {
  for (size_t number = 0; number < image.imports.size(); ++number) {
    const Import& import = image.imports[number];
    if (import.slots.empty()) continue;
    const Address first = import.slots.front();
    if (import.is_copied) {
      const CodeIndex::Symbol* symbol = sized_symbol_at(index, first);
      copies_[first] = {number, symbol == nullptr ? first + 1 : symbol->address + symbol->size};
    } else if (const Section* home = image.section_at(index.destination(first)); home && !holds_data(*home)) {
      imports_[index.destination(first)] = number;
    }
    for (const Address slot : std::span(import.slots).subspan(import.is_copied ? 1 : 0)) {
      const auto addend = import.addends.find(slot);
      import_slots_[slot] = {Kind::import, {}, number, addend == import.addends.end() ? 0 : addend->second};
    }
  }
}

Pointee DataPlan::object_at(Address address, bool is_taken) const {
  if (auto copy = copies_.upper_bound(address); copy != copies_.begin() && address < (--copy)->second.second)
    return {Kind::import, address, copy->second.first, static_cast<int64_t>(address - copy->first)};
  if (is_reached(address)) return {Kind::data, address};
  if (!is_taken) return {image_.section_at(address) == nullptr ? Kind::number : Kind::data, address};
  return {index_.function_containing(address) != nullptr || !extent_of(address) ? Kind::number : Kind::data, address};
}

Pointee DataPlan::pointee_of(Address target) const {
  target = decompile::without_thumb_bit(index_, target);
  if (index_.function_at(target) != nullptr) target = index_.destination(target);
  if (const auto import = imports_.find(target); import != imports_.end())
    return {Kind::import, target, import->second};
  return index_.function_at(target) != nullptr ? Pointee{Kind::function, target} : object_at(target, true);
}

// Only at the very start of a symbol, and there with its neighbours: the address may be one past the end of the one
// before, or a base just below the one after.
std::optional<AddressRange> DataPlan::symbol_extent(Address address) const {
  const CodeIndex::Symbol* symbol = sized_symbol_at(index_, address);
  const Section* section = image_.section_at(address);
  if (symbol == nullptr || symbol->address != address || section == nullptr) return std::nullopt;
  const auto range_of = [&](const CodeIndex::Symbol& next) {
    return AddressRange{next.address, next.address + std::min(next.size, section->range.end - next.address)};
  };
  AddressRange range = range_of(*symbol);
  if (const auto* before = sized_symbol_at(index_, address - 1); before && section->range.contains(before->address))
    range = spanning(range, range_of(*before));
  for (const auto* next = symbol; next != std::to_address(index_.symbols().end()); ++next) {
    if (next->address - address > usual_bias || !section->range.contains(next->address)) break;
    if (next->kind == SymbolKind::data) range = spanning(range, range_of(*next));
  }
  return range;
}

const Section* DataPlan::data_above(Address address, uint64_t farthest) const {
  auto next = std::ranges::upper_bound(image_.sections, address, {}, [](const Section& s) { return s.range.start; });
  for (; next != image_.sections.end() && next->range.start - address <= farthest; ++next) {
    if (holds_data(*next)) return &*next;
  }
  return nullptr;
}

AddressRange DataPlan::gap_in_code(const Section& section, Address address) const {
  const auto functions = index_.functions();
  const auto after = std::ranges::upper_bound(functions, address, {}, &CodeIndex::Function::entry);
  AddressRange gap = section.range;
  // A function that was only guessed from a gap may be more of the data.
  const auto is_certain = [](const CodeIndex::Function& function) { return function.origin != FunctionOrigin::gap; };
  if (const auto next = std::find_if(after, functions.end(), is_certain); next != functions.end())
    gap.end = std::min(gap.end, next->entry);
  if (after == functions.begin()) return gap;
  for (const AddressRange& range : index_.ranges(after[-1])) {
    if (range.end <= address) gap.start = std::max(gap.start, range.end);
  }
  return gap;
}

std::optional<AddressRange> DataPlan::extent_of(Address address) const {
  if (const auto range = symbol_extent(address)) return range;
  const Section* home = image_.section_at(address);
  if (home != nullptr && home->executable && !holds_data(*home)) {
    const Section* next = image_.relocatable ? nullptr : data_above(address, page_size);
    const AddressRange gap = gap_in_code(*home, address);
    return next == nullptr ? gap : spanning(gap, next->range);
  }
  std::optional<AddressRange> extent;
  const auto join = [&](AddressRange range) { extent = spanning(extent.value_or(range), range); };
  if (home != nullptr) join(home->range);
  // 32-bit position-independent code reaches all its data from here.
  if (address == image_.got && image_.architecture == Architecture::x86) {
    for (const Section& section : image_.sections) {
      if (holds_data(section)) join(section.range);
    }
  }
  // The file's own header is no base of a table.
  if (home == nullptr && address - image_.base < usual_bias) return extent;

  const bool is_in_data = home != nullptr && holds_data(*home);
  const auto is_wanted = [&](const Section& section) {
    return holds_data(section) && (!is_in_data || section.range.size() <= largest_neighbour);
  };
  // A loop over one field of some records ends a little past the last.
  for (const Section& before : image_.sections) {
    if (before.range.start < address && address < before.range.end + usual_bias && is_wanted(before))
      join(before.range);
  }
  if (const Section* next = data_above(address, is_in_data ? usual_bias : largest_bias); next && is_wanted(*next))
    join(next->range);
  return extent;
}

bool DataPlan::is_likely_pointer(Address slot, Address value) const {
  const Section* home = image_.section_at(slot);
  if (home != nullptr && home->role == SectionRole::slots) return image_.section_at(value) != nullptr;
  const auto edges = index_.pointers_in({slot, slot + 1});
  const Address led_to = index_.destination(index_.destination(decompile::without_thumb_bit(index_, value)));
  if (std::ranges::count(edges, led_to, &CodeIndex::Edge::to) != 0) return true;
  // The index has no pointer to the very end of a section.
  const Section* before = image_.section_at(value - 1);
  const CodeIndex::String* text = index_.string_containing(slot);
  return before != nullptr && holds_data(*before) && before->range.end == value &&
         (text == nullptr || text->range.size() <= image_.data_model.pointer_size);
}

void DataPlan::add_slot(Address slot, Pointee pointee) {
  const uint64_t size = image_.data_model.pointer_size;
  const auto near = slots_.lower_bound(slot - std::min(slot.value, size - 1));
  if (near != slots_.end() && near->first < slot + size) return;
  slots_[slot] = pointee;
  unfollowed_.push_back(pointee);
}

void DataPlan::scan(AddressRange range) {
  const uint64_t size = image_.data_model.pointer_size;
  range.start = range.start - std::min(range.start.value, size - 1);
  for (auto slot = import_slots_.lower_bound(range.start); slot != import_slots_.end() && slot->first < range.end;
       ++slot)
    add_slot(slot->first, slot->second);
  const auto inside = [&](const std::vector<Relocation>& table) {
    return std::span(std::ranges::lower_bound(table, range.start, {}, &Relocation::slot),
                     std::ranges::lower_bound(table, range.end, {}, &Relocation::slot));
  };
  for (const Relocation& ifunc : inside(image_.ifunc_slots)) add_slot(ifunc.slot, {Kind::chosen, ifunc.target});
  for (const Relocation& relocation : inside(image_.relocations))
    add_slot(relocation.slot, pointee_of(relocation.target));
  if (image_.relocatable) return;
  auto section = std::ranges::upper_bound(image_.sections, range.start, {}, [](const auto& s) { return s.range.end; });
  for (; section != image_.sections.end() && section->range.start < range.end; ++section) {
    const Address end = std::min(range.end, section->range.start + section->bytes.size());
    for (Address slot{(std::max(range.start, section->range.start).value + size - 1) / size * size}; slot < end;
         slot = slot + size) {
      const std::optional<Address> value = image_.pointer_at(slot);
      if (value && value->value != 0 && is_likely_pointer(slot, *value)) add_slot(slot, pointee_of(*value));
    }
  }
}

// The loader's own tables may lie between two sections of data, and lead to everything.
void DataPlan::add(AddressRange range, Address wanted) {
  if (!pieces_.insert(range).second) return;
  for (const Section& section : image_.sections) {
    const AddressRange part{std::max(range.start, section.range.start), std::min(range.end, section.range.end)};
    const bool is_loaders = section.role == SectionRole::slots || section.role == SectionRole::metadata;
    if (part.start < part.end && (!is_loaders || section.range.contains(wanted))) scan(part);
  }
}

Pointee DataPlan::use(Address address, uint64_t size) {
  const Pointee object = object_at(address, false);
  if (object.kind != Kind::data) return object;
  add({address, address + size}, address);
  return object;
}

Pointee DataPlan::reach(Address address) {
  const Pointee object = object_at(address, true);
  if (object.kind != Kind::data || is_reached(address)) return object;
  const AddressRange extent = extent_of(address).value();
  homes_[address] = extent.start;
  add(extent, address);
  return object;
}

Pointee DataPlan::reach_from_code(Address address) {
  const Section* next = image_.relocatable ? nullptr : data_above(address, largest_bias);
  if (next != nullptr && homes_.try_emplace(address, next->range.start).second) add(next->range, address);
  return object_at(address, true);
}

std::vector<Pointee> DataPlan::follow_pointers() {
  std::vector<Pointee> others;
  while (!unfollowed_.empty()) {
    for (const Pointee& pointee : std::exchange(unfollowed_, {})) {
      if (pointee.kind == Kind::data) reach(pointee.address);
      if (pointee.kind != Kind::data && pointee.kind != Kind::number) others.push_back(pointee);
    }
  }
  return others;
}

std::vector<Blob> DataPlan::blobs() const {
  std::vector<Blob> pieces;
  const uint64_t size = image_.data_model.pointer_size;
  for (AddressRange range : pieces_) {
    // No object needs more alignment than its section has, and few need more than their size.
    const Section* section = image_.section_at(range.start);
    const uint64_t likely = std::max(std::min<uint64_t>(alignment_of(range.start), 64), std::bit_floor(range.size()));
    const bool is_within = section != nullptr && range.end <= section->range.end;
    const uint64_t alignment = std::min(likely, is_within ? alignment_of(section->range.start) : page_size);
    // A pointer is kept whole.
    const AddressRange wanted = range;
    if (auto slot = slots_.upper_bound(wanted.start); slot != slots_.begin() && wanted.start < (--slot)->first + size)
      range.start = slot->first;
    if (auto slot = slots_.lower_bound(wanted.end); slot != slots_.begin())
      range.end = std::max(range.end, (--slot)->first + size);
    pieces.push_back({range, alignment});
  }
  std::ranges::stable_sort(pieces, {}, &Blob::range);
  std::vector<Blob> blobs;
  for (const Blob& piece : pieces) {
    if (blobs.empty() || blobs.back().range.end < piece.range.start) blobs.push_back(piece);
    blobs.back() = {spanning(blobs.back().range, piece.range), std::max(blobs.back().alignment, piece.alignment)};
  }
  return blobs;
}

}  // namespace rea::native::c
