#include "replay/memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"

namespace rea::replay {
namespace {

constexpr size_t most_reads = 2048;

// Shared, so that only the pages in use count against the worker's limit.
std::shared_ptr<uint8_t> zeros(uint64_t size) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) throw Error(ErrorCode::resource_constraint, with_errno("cannot map the emulator's memory"));
  return {static_cast<uint8_t*>(bytes), [size](uint8_t* mapped) { munmap(mapped, size); }};
}

// The spans are in order and disjoint.
const Span* span_at(const std::vector<Span>& spans, uint64_t address) {
  const auto after = std::ranges::upper_bound(spans, address, {}, &Span::start);
  return after != spans.begin() && after[-1].holds(address) ? &after[-1] : nullptr;
}

uint32_t& journal_place(const Memory::Area& area, uint64_t address) {
  return reinterpret_cast<uint32_t*>(area.journal_places.get())[(address - area.start) / Line::size];
}

}  // namespace

Memory::Area& Memory::add(Kind kind, Span span) {
  Area& area = *areas_.emplace_back(std::make_unique<Area>(
      Area{span, kind, {}, {}, span, zeros(span.size), zeros(span.size / Line::size * sizeof(uint32_t))}));
  if (kind != Kind::image && kind != Kind::candidate) area.writable = {span};
  return area;
}

const Memory::Area& Memory::area(Kind kind) const {
  return **std::ranges::find(areas_, kind, [](const auto& area) { return area->kind; });
}

const Memory::Area* Memory::area_at(uint64_t address) const {
  if (last_area_ != nullptr && last_area_->holds(address)) return last_area_;
  for (const auto& area : areas_) {
    if (area->holds(address)) return last_area_ = area.get();
  }
  return nullptr;
}

bool Memory::is_in(Kind kind, uint64_t address) const {
  const Area* area = area_at(address);
  return area != nullptr && area->kind == kind;
}

bool Memory::is_writable(uint64_t address) const {
  const Area* area = area_at(address);
  return area != nullptr && span_at(area->writable, address) != nullptr;
}

bool Memory::is_executable(uint64_t address) const {
  const Area* area = area_at(address);
  return area != nullptr && span_at(area->executable, address) != nullptr;
}

Span Memory::valid_span(const Area& area, uint64_t address) const {
  if (area.kind == Kind::objects) {
    const uint64_t number = (address - area.start) / object_stride;
    return {area.start + number * object_stride, windows_[number]};
  }
  if (area.kind != Kind::heap) return area.valid;
  const auto after = std::ranges::upper_bound(heap_, address, {}, &Span::start);
  return after == heap_.begin() ? Span() : after[-1];
}

Bytes Memory::view(uint64_t address) const {
  const Area* area = area_at(address);
  const Span valid = area != nullptr ? valid_span(*area, address) : Span();
  return valid.holds(address) ? Bytes(area->at(address), valid.end() - address) : Bytes();
}

void Memory::note_read(Span span) {
  const Area* area = area_at(span.start);
  if (area == nullptr || area->kind >= Kind::heap) return;
  // The first reads say most about an input, and the last about a fault.
  if (reads.size() == most_reads) reads.erase(reads.begin() + most_reads / 2, reads.end() - most_reads / 8);
  reads.push_back(span);
}

bool Memory::try_read(uint64_t address, uint64_t size) {
  const Area* area = area_at(address);
  if (area == nullptr) return false;
  Span valid = valid_span(*area, address);
  // Optimised code reads whole words that straddle the end of a block.
  if (area->kind == Kind::heap) valid.size = round_up(valid.size, 16);
  if (!valid.holds(address, size)) return false;
  note_read({address, size});
  return true;
}

Bytes Memory::read(uint64_t address, uint64_t size) {
  if (size == 0) return {};
  const Bytes valid = view(address);
  if (size > valid.size()) throw Stop::at(Stop::Cause::read, address + valid.size());
  note_read({address, size});
  return valid.first(size);
}

template <class Put>
void Memory::with_mirrors(uint64_t address, Bytes bytes, Put put) {
  put(address, bytes);
  for (const auto& [original, candidate] : mirrors) {
    for (const auto& [from, to] : {std::pair(original.start, candidate), std::pair(candidate, original.start)}) {
      const uint64_t start = std::max(address, from), end = std::min(address + bytes.size(), from + original.size);
      if (start < end) put(to + (start - from), bytes.subspan(start - address, end - start));
    }
  }
}

bool Memory::try_write(uint64_t address, Bytes bytes) {
  const Area* area = area_at(address);
  if (area == nullptr || !valid_span(*area, address).holds(address, bytes.size())) return false;
  if (area->kind == Kind::stack && address >= stack_top) return false;
  if (area->kind == Kind::imports && address < callback.end() && callback.start < address + bytes.size()) return false;
  if (area->kind > Kind::candidate) {
    store(*area, address, bytes);
    return true;
  }
  if (!is_writable(address) || !is_writable(address + bytes.size() - 1)) return false;
  with_mirrors(address, bytes, [this](uint64_t to, Bytes part) { store(*area_at(to), to, part); });
  return true;
}

void Memory::write(uint64_t address, Bytes bytes) {
  if (bytes.empty() || try_write(address, bytes)) return;
  throw Stop::at(Stop::Cause::write, address + (is_writable(address) ? view(address).size() : 0));
}

void Memory::store(const Area& area, uint64_t address, Bytes bytes) {
  const uint64_t end = address + bytes.size();
  // A block is filled when it is allocated, so the heap needs no undoing.
  for (uint64_t at = address; at < end && area.kind != Kind::heap;) {
    const uint64_t offset = at % Line::size, count = std::min(end - at, Line::size - offset);
    uint32_t& place = journal_place(area, at);
    if (place == 0) {
      Line& line = journal_.emplace_back(&area, Line{at - offset}).second;
      std::memcpy(line.before.data(), area.at(line.address), Line::size);
      place = journal_.size();
    }
    journal_[place - 1].second.written |= UINT64_MAX >> (Line::size - count) << offset;
    at += count;
  }
  std::memmove(area.at(address), bytes.data(), bytes.size());
}

void Memory::set(uint64_t address, Bytes bytes) {
  const Area* area = area_at(address);
  if (area != nullptr && area->holds(address, bytes.size())) std::ranges::copy(bytes, area->at(address));
}

void Memory::lend(uint64_t address, Bytes bytes) {
  with_mirrors(address, bytes, [this](uint64_t to, Bytes part) {
    const Area* area = area_at(to);
    if (area == nullptr || !area->holds(to, part.size())) return;
    lent_.emplace_back(area->at(to), as_text({area->at(to), part.size()}));
    std::ranges::copy(part, area->at(to));
  });
}

uint64_t Memory::object_address(size_t number) const {
  return area(Kind::objects).start + number * object_stride + room_before_object;
}

void Memory::open_object(size_t number, uint64_t size) {
  windows_[number] = case_windows_[number] =
      room_before_object + (size <= least_object_window ? least_object_window : size + Line::size);
}

void Memory::clear_case() {
  for (const auto& [place, before] : std::views::reverse(lent_)) std::ranges::copy(before, place);
  lent_.clear();
  windows_ = case_windows_ = {};
}

uint64_t Memory::allocate(uint64_t size) {
  const Area& heap = area(Kind::heap);
  if (size > heap.size - heap_used_ || size + 2 * Line::size > heap.size - heap_used_) return 0;
  const uint64_t address = heap.start + heap_used_;
  heap_used_ += round_up(size, Line::size) + Line::size;
  heap_.push_back({address, size});
  std::memset(heap.at(address), fresh_heap_byte, round_up(size, 16));
  return address;
}

uint64_t Memory::release(uint64_t address) {
  if (const auto block = std::ranges::lower_bound(heap_, address, {}, &Span::start);
      block != heap_.end() && block->start == address) {
    const uint64_t size = block->size;
    if (block + 1 == heap_.end()) heap_used_ = address - area(Kind::heap).start;
    heap_.erase(block);
    return size;
  }
  // An object may be the inside of a block that has a header.
  const uint64_t offset = address - area(Kind::objects).start, number = offset / object_stride;
  if (number >= most_objects || windows_[number] == 0 || offset % object_stride > room_before_object)
    throw Stop{RunStatus::faulted, "it frees what was not allocated"};
  return std::exchange(windows_[number], 0) - offset % object_stride;
}

std::vector<Line> Memory::written_lines() const {
  std::vector<Line> lines;
  for (const auto& [area, line] : journal_) {
    if (area->kind == Kind::stack || area->kind == Kind::candidate || valid_span(*area, line.address).size == 0)
      continue;
    std::memcpy(lines.emplace_back(line).after.data(), area->at(line.address), Line::size);
  }
  std::ranges::sort(lines, {}, &Line::address);
  return lines;
}

void Memory::undo_run() {
  for (const auto& [area, line] : journal_) {
    std::memcpy(area->at(line.address), line.before.data(), Line::size);
    journal_place(*area, line.address) = 0;
  }
  journal_.clear();
  reads.clear();
  heap_.clear();
  heap_used_ = 0;
  windows_ = case_windows_;
}

}  // namespace rea::replay
