#include "native/discover/discover.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "native/discover/functions.h"
#include "native/discover/gaps.h"
#include "native/discover/main_function.h"
#include "native/discover/pointers.h"
#include "native/discover/seeds.h"
#include "native/discover/strings.h"

namespace rea::native {
namespace {

// What the search for functions leaves for the search for data.
struct Code {
  RangeSet claimed;
  std::vector<Stub> stubs;
};

void name_main(const Knowledge& knowledge, const Functions& functions, std::vector<SymbolFacts>& symbols) {
  if (std::ranges::find(symbols, "main", &SymbolFacts::name) != symbols.end()) return;
  if (const auto main = find_main(knowledge, functions)) {
    symbols.push_back(
        {.address = *main, .name = "main", .kind = SymbolKind::function, .source = NameSource::heuristic});
  }
}

Code add_functions(Knowledge knowledge, const Clues& clues, unsigned jobs, const Progress& progress, CodeFacts& facts) {
  seed(knowledge, clues.tables, facts.symbols, clues.entry_points);
  apply_repairs(knowledge, clues.repairs);
  Functions functions = find_functions(knowledge, jobs, progress);
  name_main(knowledge, functions, facts.symbols);
  Code code{.claimed = std::move(functions.claimed)};
  facts.unclaimed_code = find_gaps(knowledge, code.claimed, jobs);
  facts.code_gaps.insert(facts.code_gaps.end(), functions.gaps.begin(), functions.gaps.end());
  facts.functions.reserve(functions.traces.size());
  for (auto& [entry, trace] : functions.traces) {
    const Start& start = *knowledge.start_at(entry);
    if (start.stub) code.stubs.push_back(*start.stub);
    if (trace.ranges.empty()) {
      // Only the file's own word makes a function of bytes that are no instruction.
      if (start.confidence != Confidence::observed) continue;
      trace.ranges = {{entry, entry + 1}};
      trace.flows = {{entry, {}, FlowKind::undecodable}};
    }
    facts.functions.push_back({.entry = entry,
                               .origin = start.origin,
                               .confidence = start.confidence,
                               .no_return = knowledge.returns(entry) == Returns::never,
                               .is_thumb = start.is_thumb,
                               .ranges = std::move(trace.ranges),
                               .references = std::move(trace.references),
                               .flows = std::move(trace.flows)});
  }
  return code;
}

// Follows references through stubs and slots, and drops the guessed ones that lead into the middle of code.
void resolve_references(const Image& image, unsigned jobs, CodeFacts& facts) {
  boost::unordered_flat_map<uint64_t, Address> forwards;
  for (const Forward& forward : facts.forwards) forwards[forward.from.value] = forward.to;
  for (const FunctionFacts& function : facts.functions) {
    if (function.is_thumb) forwards[function.entry.value + 1] = function.entry;
  }
  const auto resolve = [&](std::vector<Reference>& references) {
    for (Reference& reference : references) {
      // A slot may hold the address of a stub, or of Thumb code.
      for (int hop = 0; hop < 3; ++hop) {
        if (const auto found = forwards.find(reference.to.value); found != forwards.end()) reference.to = found->second;
      }
    }
    std::erase_if(references, [&](const Reference& reference) {
      const Section* section = reference.confidence == Confidence::inferred ? image.section_at(reference.to) : nullptr;
      const bool transfers = reference.kind == ReferenceKind::call || reference.kind == ReferenceKind::jump;
      return section != nullptr && !transfers && section->role == SectionRole::code &&
             !std::ranges::binary_search(facts.functions, reference.to, {}, &FunctionFacts::entry);
    });
  };
  parallel_for(facts.functions.size(), jobs, [&](size_t index) { resolve(facts.functions[index].references); });
  resolve(facts.pointers);
  std::erase_if(facts.pointers, [](const Reference& pointer) {
    return pointer.from == pointer.to && pointer.confidence == Confidence::observed;
  });
}

// What is used by its address. A read or a write shows a number rather than text.
std::vector<Address> addresses_taken(const CodeFacts& facts) {
  std::vector<Address> addresses;
  for (const FunctionFacts& function : facts.functions) {
    for (const Reference& reference : function.references) {
      if (reference.kind == ReferenceKind::address) addresses.push_back(reference.to);
    }
  }
  for (const Reference& pointer : facts.pointers) addresses.push_back(pointer.to);
  sort_unique(addresses);
  return addresses;
}

RangeSet ranges_of(const std::vector<StringFacts>& strings, uint64_t terminator_size) {
  std::vector<AddressRange> ranges;
  ranges.reserve(strings.size());
  for (const StringFacts& string : strings) ranges.push_back({string.range.start, string.range.end + terminator_size});
  return merged(std::move(ranges));
}

void add_strings(const Image& image, const RangeSet& code, unsigned jobs, CodeFacts& facts) {
  std::vector<AddressRange> occupied = code;
  for (const Reference& pointer : facts.pointers) {
    const bool is_certain = pointer.confidence == Confidence::observed;
    if (is_certain) occupied.push_back({pointer.from, pointer.from + image.data_model.pointer_size});
  }
  occupied = merged(std::move(occupied));
  const std::vector<Address> referenced = addresses_taken(facts);
  facts.strings = find_strings(image, occupied, referenced, jobs);

  // The end of a string may read as a pointer.
  const RangeSet text = ranges_of(facts.strings, 0);
  std::erase_if(facts.pointers, [&](const Reference& pointer) {
    const AddressRange* string =
        pointer.confidence == Confidence::inferred ? range_holding(text, pointer.from) : nullptr;
    return string != nullptr && string->size() > image.data_model.pointer_size;
  });
  const std::vector<Reference> offsets = find_string_offsets(image, referenced, facts.strings, code);
  facts.pointers.insert(facts.pointers.end(), offsets.begin(), offsets.end());
  std::ranges::stable_sort(facts.pointers, {}, &Reference::from);
}

void discount_strings(CodeFacts& facts) {
  const RangeSet text = ranges_of(facts.strings, 1);
  std::vector<AddressRange> rest;
  for (const AddressRange& gap : facts.unclaimed_code)
    std::ranges::copy(uncovered(gap, text), std::back_inserter(rest));
  facts.unclaimed_code = std::move(rest);
}

}  // namespace

CodeFacts discover(const Image& image, Clues clues, unsigned jobs, const Progress& progress) {
  CodeFacts facts{.symbols = std::move(clues.symbols), .code_gaps = std::move(clues.tables.gaps)};
  const Linkage linkage(image);
  Code code;
  if (const Decoder* decoder = decoder_for(image)) {
    code = add_functions({image, *decoder, linkage}, clues, jobs, progress, facts);
  } else {
    for (const Section& section : image.sections) {
      if (section.executable && section.range.size() > 0) facts.unclaimed_code.push_back(section.range);
    }
  }
  progress("finding references and strings");
  linkage.name_imports(code.stubs, facts);
  facts.pointers = find_pointers(image, code.claimed);
  resolve_references(image, jobs, facts);
  for (Forward& forward : facts.forwards) {
    if (std::ranges::binary_search(facts.functions, untagged(image, forward.to), {}, &FunctionFacts::entry))
      forward.to = untagged(image, forward.to);
  }
  add_strings(image, code.claimed, jobs, facts);
  discount_strings(facts);
  return facts;
}

}  // namespace rea::native
