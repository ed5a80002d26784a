#include "native/discover/gaps.h"

#include <algorithm>

#include "base/parallel.h"
#include "native/arch/arm.h"
#include "native/discover/trace.h"

namespace rea::native {
namespace {

// After this many failures in a row the bytes are taken for data, and only aligned places are tried.
constexpr size_t patience = 4;
constexpr size_t work_per_byte = 16;
constexpr size_t work_per_gap = 100'000;

uint64_t function_alignment(const Knowledge& knowledge) {
  return knowledge.has_thumb ? 2 : knowledge.decoder.convention().function_alignment;
}

Address skip_padding(const Knowledge& knowledge, AddressRange range) {
  const Bytes bytes = knowledge.image.bytes_at(range.start);
  const uint64_t step = knowledge.has_thumb ? 2 : knowledge.decoder.convention().instruction_alignment;
  Instruction instruction;
  Address at = range.start;
  const auto is_padding = [&](const Decoder& decoder, Bytes rest) {
    return decoder.decode(rest, at, instruction) && instruction.is_padding;
  };
  while (at < range.end && at - range.start < bytes.size()) {
    const Bytes rest = bytes.subspan(at - range.start);
    if (at.value % step != 0 || (step == 1 && rest[0] == 0)) {
      at = at + 1;
    } else if (is_padding(knowledge.decoder, rest) ||
               (knowledge.has_thumb && is_padding(thumb_decoder(), rest) && knowledge.looks_like_thumb(at))) {
      at = instruction.end();
    } else {
      break;
    }
  }
  return std::min(at, range.end);
}

// Assemblers begin long padding with a jump to its end.
bool is_jump_over_padding(const Knowledge& knowledge, Address address) {
  const auto jump = knowledge.instruction_at(address);
  if (!jump || jump->control != Control::jump || jump->is_indirect) return false;
  return jump->target > jump->end() && jump->target - address < 64 &&
         jump->target.value % function_alignment(knowledge) == 0 &&
         address.value % function_alignment(knowledge) != 0 &&
         skip_padding(knowledge, {jump->end(), jump->target}) == jump->target;
}

// Padding is there to align what follows it. Where instructions are words, a no-op just before an odd word is
// therefore the function's own, as is one before a literal load: it has been put in place of another instruction.
bool begins_with_no_op(const Knowledge& knowledge, Address after_padding) {
  const uint64_t word = knowledge.decoder.convention().instruction_alignment;
  if (word == 1 || word >= function_alignment(knowledge)) return false;
  const auto last = knowledge.instruction_at(after_padding - word);
  const auto first = knowledge.instruction_at(after_padding);
  if (!last || !first || last->control != Control::next) return false;
  return after_padding.value % (2 * word) != 0 || (first->sum.is_address && first->access == Access::read);
}

Address skip_filler(const Knowledge& knowledge, AddressRange range) {
  const Address at = skip_padding(knowledge, range);
  if (at == range.end) return at;
  if (at != range.start && begins_with_no_op(knowledge, at))
    return at - knowledge.decoder.convention().instruction_alignment;
  if (!is_jump_over_padding(knowledge, at)) return at;
  return skip_padding(knowledge, {std::min(range.end, knowledge.instruction_at(at)->end()), range.end});
}

// Reads one gap from its start to its end.
class Sweeper {
 public:
  Sweeper(const Knowledge& knowledge, AddressRange gap, const RangeSet& claimed)
      : knowledge_(knowledge), gap_(gap), claimed_(claimed) {}

  Sweep run() {
    for (Address at = gap_.start; at < gap_.end && sweep_.work < work_per_gap + work_per_byte * gap_.size();) {
      const auto taken_until = end_of_found(at);
      at = skip_filler(knowledge_, {std::min(taken_until ? *taken_until : try_at(at), gap_.end), gap_.end});
      if (failures_ >= patience && convention_.builds_addresses) at = next_prologue(at);
    }
    return std::move(sweep_);
  }

 private:
  // With no alignment to go by, data is crossed by looking for what opens a frame.
  Address next_prologue(Address at) const {
    const auto opens_frame = [&](const std::optional<Instruction>& first) {
      if (!first || first->predicate != 0) return false;
      const bool lowers_stack = first->destination == convention_.stack_pointer &&
                                first->sum.base == first->destination && first->sum.displacement < 0;
      const bool sets_gp = first->operation == Operation::upper && first->destination == convention_.global_pointer;
      return first->stack_growth > 0 || first->operation == Operation::push || lowers_stack || sets_gp;
    };
    while (at < gap_.end && !opens_frame(knowledge_.instruction_at(at, knowledge_.is_thumb_at(at))))
      at = at + function_alignment(knowledge_);
    return at;
  }

  // Returns where to look next.
  Address try_at(Address at) {
    const Trace trace = trace_function(knowledge_, at);
    sweep_.work += trace.work + 1;
    const AddressRange* first_part = range_holding(trace.ranges, at);
    if (trace.shape == Shape::garbage || first_part == nullptr) {
      ++failures_;
      return {(at.value / function_alignment(knowledge_) + 1) * function_alignment(knowledge_)};
    }
    if (trace.shape == Shape::fragment || knowledge_.withdrawn.contains(at.value) || enters_other_code(trace) ||
        is_dead_return(at)) {
      if (knowledge_.image.architecture == Architecture::arm) {
        for (const AddressRange& range : trace.data) found_[range.start] = range.end;
      }
      // Nearly any data reads as these instruction sets, but it seldom calls anything.
      if (convention_.builds_addresses && trace.transfers.empty() &&
          knowledge_.image.section_at(at)->role == SectionRole::mixed)
        ++failures_;
      return end_of_fragment(trace, {at, first_part->end});
    }
    // Amid data, a few bytes often read as a short function by chance.
    if (failures_ < patience || (first_part->size() >= 32 && !trace.transfers.empty())) {
      sweep_.functions.push_back(at);
      failures_ = 0;
      for (const AddressRange& range : trace.ranges) found_[range.start] = range.end;
      for (const AddressRange& range : trace.data) found_[range.start] = range.end;
    }
    return first_part->end;
  }

  // Assembly macros end a routine with a return, even where it has just left by a jump.
  bool is_dead_return(Address at) const {
    const Architecture architecture = knowledge_.image.architecture;
    if (architecture != Architecture::riscv32 && architecture != Architecture::riscv64) return false;
    const auto before = knowledge_.instruction_at(at - 4);
    return knowledge_.instruction_at(at)->control == Control::return_ && before && before->length == 4 &&
           before->control == Control::jump;
  }

  // A landing pad or a cold part leads back into the middle of the function that it belongs to.
  bool enters_other_code(const Trace& trace) const {
    const auto is_interior = [&](Address address) {
      return (range_holding(claimed_, address) != nullptr && knowledge_.start_at(address) == nullptr) ||
             (end_of_found(address) && !std::ranges::binary_search(sweep_.functions, address));
    };
    const auto jumps_in = [&](const Transfer& t) { return t.kind != Transfer::Kind::call && is_interior(t.to); };
    const auto runs_in = [&](const AddressRange& range) {
      return trace.absorbed.empty() && is_interior(range.end - 1);
    };
    return std::ranges::any_of(trace.transfers, jumps_in) || std::ranges::any_of(trace.ranges, runs_in);
  }

  // A fragment often ends in a call that is not known never to return, and seems to run on into the next function.
  Address end_of_fragment(const Trace& trace, AddressRange part) const {
    // There the trace has seen for itself where the return address is used again.
    if (convention_.builds_addresses) return part.end;
    for (const Reference& reference : trace.references) {
      if (reference.kind != ReferenceKind::call || !part.contains(reference.from)) continue;
      const Address after = skip_padding(knowledge_, {knowledge_.instruction_at(reference.from)->end(), part.end});
      if (after.value % function_alignment(knowledge_) == 0) return after;
      const auto next = knowledge_.instruction_at(after);
      if (next && (next->is_marker || (next->stack_growth > 0 && (next->reads & convention_.preserved) != 0))) {
        return after;
      }
    }
    return part.end;
  }

  std::optional<Address> end_of_found(Address address) const {
    const auto after = found_.upper_bound(address);
    if (after == found_.begin() || std::prev(after)->second <= address) return std::nullopt;
    return std::prev(after)->second;
  }

  const Knowledge& knowledge_;
  const Convention& convention_ = knowledge_.decoder.convention();
  AddressRange gap_;
  const RangeSet& claimed_;
  Sweep sweep_;
  std::map<Address, Address> found_;  // the start and end of each part of what this sweep has found
  size_t failures_ = 0;
};

}  // namespace

RangeSet find_gaps(const Knowledge& knowledge, const RangeSet& claimed, unsigned jobs) {
  RangeSet gaps;
  for (const Section& section : knowledge.image.sections) {
    if (!section.executable || (section.role != SectionRole::code && section.role != SectionRole::mixed)) continue;
    std::ranges::copy(uncovered({section.range.start, section.range.start + section.bytes.size()}, claimed),
                      std::back_inserter(gaps));
  }
  return gathered_in_parallel<AddressRange>(gaps.size(), jobs, [&](size_t number, RangeSet& found) {
    const AddressRange gap{skip_filler(knowledge, gaps[number]), gaps[number].end};
    if (gap.start < gap.end) found.push_back(gap);
  });
}

Sweep sweep_gap(const Knowledge& knowledge, AddressRange gap, const RangeSet& claimed) {
  return Sweeper(knowledge, gap, claimed).run();
}

}  // namespace rea::native
