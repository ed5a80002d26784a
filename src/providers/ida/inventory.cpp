#include "providers/ida/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "native/arch/decoder.h"
#include "providers/ida/functions.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

// IDA answers on the thread of its GUI, and gives up on a tool after a minute.
constexpr size_t functions_per_call = 200, queries_per_call = 5000;
// The most that ida-pro-mcp gives for one query.
constexpr int64_t most_instructions = 50'000, most_blocks = 10'000, references_per_page = 5000;

template <class T>
void in_batches(const std::vector<T>& all, size_t size, const auto& take) {
  for (size_t at = 0; at < all.size(); at += size) take(std::span(all).subspan(at, std::min(size, all.size() - at)));
}

// Told from the target's bytes, since the reply does not say. Nothing if the text is not there.
std::optional<Encoding> encoding_of(std::string_view text, Bytes bytes) {
  if (as_text(bytes).starts_with(text))
    return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; }) ? Encoding::ascii : Encoding::utf8;
  const Bytes units = bytes.first(std::min(bytes.size() / 2, text.size()) * 2);
  return utf8_from_utf16(units).starts_with(text) ? std::optional(Encoding::utf16) : std::nullopt;
}

bool is_automatic(std::string_view name) {
  constexpr std::array prefixes{"jpt_", "def_", "nullsub_", "j_", "unknown_libname_", "funcs_"};
  return parse_address(name) ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

class InventoryReader {
 public:
  InventoryReader(Client& client, const native::Image& image) : client_(client), image_(image) {
    for (const native::Import& import : image.imports) {
      for (const Address slot : import.slots) imports_by_slot_.emplace(slot, &import);
    }
  }

  bridge::Inventory read(const Progress& progress) && {
    read_entities();
    const std::vector<Address> entries(entries_.begin(), entries_.end());
    in_batches(entries, functions_per_call, [&](std::span<const Address> batch) {
      progress(fmt::format("reading IDA's functions: {} of {}", found_.functions.size(), entries.size()));
      read_functions(batch);
    });
    read_pointers();
    declare_gap("IDA could not list", unread_, "function");
    declare_gap("IDA cut short the listing of", cut_, "function");
    declare_gap("IDA did not give the references of", unanswered_, "place");
    if (native::decoder_for(image_) == nullptr)
      found_.code_gaps.emplace_back(
          "IDA does not tell calls from jumps, and rea knows few of this processor's mnemonics: a call may be given "
          "as a jump, and an indirect call or jump may be missed");
    return std::move(found_);
  }

 private:
  void declare_gap(std::string_view problem, const std::set<Address>& places, std::string_view noun) {
    if (!places.empty())
      found_.code_gaps.push_back(
          fmt::format("{} {}, the first at {}", problem, counted(places.size(), noun), hex(*places.begin())));
  }

  void read_entities() {
    JsonArray queries;
    // A count of zero is said to mean all, and gives 100.
    for (const char* kind : {"functions", "imports", "strings", "names"})
      queries.push_back(JsonObject{
          {"kind", kind}, {"count", INT32_MAX}, {"fields", JsonArray{"addr", "name", "text", "is_function"}}});
    const Json result = client_.call(Reading::entity_query, {{"queries", queries}});
    const JsonArray& pages = answers_in(result, queries.size());
    for (const Json& page : pages) {
      if (!member(page, "error").is_null() || member(page, "total") != list_in(page, "data").size())
        throw garbled("it gave only some of its " + quoted_words(text_in(page, "kind")));
    }
    for (const Json& row : list_in(pages[0], "data")) {
      // Each import is a function too, in a segment that IDA makes up.
      if (const Address entry = address_in(row, "addr"); !image_.bytes_at(entry).empty()) entries_.insert(entry);
    }
    for (const Json& row : list_in(pages[1], "data")) add_import(text_in(row, "name"), address_in(row, "addr"));
    add_strings(list_in(pages[2], "data"));
    add_names(list_in(pages[3], "data"));
  }

  void add_import(std::string_view name, Address address) {
    if (image_.format == native::Format::elf) name = name.substr(0, name.find('@'));
    if (image_.format == native::Format::mach_o && name.starts_with('_')) name.remove_prefix(1);
    found_.imports.push_back({std::string(name), {address}});
  }

  void add_strings(const JsonArray& rows) {
    size_t unmatched = 0;
    for (const Json& row : rows) {
      const Address address = address_in(row, "addr");
      const std::string_view text = text_in(row, "text");
      const Bytes bytes = image_.bytes_at(address);
      if (bytes.empty()) continue;
      string_starts_.insert(address);
      if (const auto encoding = encoding_of(text, bytes))
        found_.strings.push_back({address, std::string(text), *encoding});
      else
        ++unmatched;
    }
    if (unmatched != 0)
      found_.string_gaps.push_back(
          fmt::format("left out: {} of IDA's whose text the target does not hold as UTF-8 or UTF-16",
                      counted(unmatched, "string")));
  }

  void add_names(const JsonArray& rows) {
    for (const Json& row : rows) {
      const Address address = address_in(row, "addr");
      const std::string_view name = text_in(row, "name");
      const bool is_label = flag_in(row, "is_function") && !entries_.contains(address);
      // IDA names a string after its text: aHello.
      const bool is_of_string = string_starts_.contains(address) && name.size() > 1 && name[0] == 'a' &&
                                (std::islower(static_cast<unsigned char>(name[1])) == 0 || name.starts_with("asc_"));
      if (!is_label && !is_of_string && !is_automatic(name)) found_.names.push_back({address, std::string(name)});
    }
  }

  void read_functions(std::span<const Address> entries) {
    JsonArray queries;
    for (const Address entry : entries) {
      JsonObject query{{"addr", hex(entry)},
                       {"include_disasm", true},
                       {"max_disasm_insns", most_instructions},
                       {"max_blocks", most_blocks}};
      for (const char* part : {"decompile", "xrefs", "callers", "callees", "strings", "constants", "proto"})
        query[std::string("include_") + part] = false;
      queries.push_back(std::move(query));
    }
    const Json result = client_.call(Reading::analyze_batch, {{"queries", std::move(queries)}});
    const JsonArray& answers = answers_in(result, entries.size());

    std::vector<std::vector<Instruction>> bodies(entries.size());
    std::vector<Address> addresses;
    for (size_t index = 0; index < entries.size(); ++index) {
      bodies[index] = instructions_in(answers[index], entries[index]);
      for (const Instruction& instruction : bodies[index]) addresses.push_back(instruction.address);
    }
    std::map<Address, std::vector<Address>> code, data;
    each_reference(addresses, "from", "any", [&](Address from, Address to, std::string_view type) {
      (type == "code" ? code : data)[from].push_back(to);
    });
    for (size_t index = 0; index < entries.size(); ++index) {
      for (Instruction& instruction : bodies[index]) {
        instruction.code_targets = code[instruction.address];
        instruction.data_targets = data[instruction.address];
        pointed_at_.insert(instruction.data_targets.begin(), instruction.data_targets.end());
      }
      const FlowChart chart(bodies[index].empty() ? JsonArray()
                                                  : list_in(member(answers[index], "analysis"), "basic_blocks"));
      found_.functions.push_back(function_from(entries[index], chart, bodies[index], image_));
      note_if_stub(found_.functions.back(), bodies[index].size());
    }
  }

  std::vector<Instruction> instructions_in(const Json& answer, Address entry) {
    if (member(answer, "error").is_string() || address_in(answer, "addr") != entry) {
      unread_.insert(entry);
      return {};
    }
    const Json &analysis = member(answer, "analysis"), &listing = member(analysis, "disasm");
    if (flag_in(listing, "truncated") || flag_in(analysis, "basic_blocks_truncated")) cut_.insert(entry);
    std::vector<Instruction> instructions;
    for (const Json& row : list_in(listing, "lines")) {
      const std::string_view line = text_of(row), digits = line.substr(0, line.find(' '));
      instructions.push_back({listed_address(digits), std::string(trimmed(line.substr(digits.size())))});
    }
    std::ranges::sort(instructions, {}, &Instruction::address);
    return instructions;
  }

  // The contract does not say which functions are thunks.
  void note_if_stub(bridge::EngineFunction& function, size_t length) {
    const bool is_among_stubs = image_.section_at(function.entry)->role == native::SectionRole::stubs;
    for (const auto& [from, slot, kind] : function.references) {
      if (!is_among_stubs && (length != 1 || kind != ReferenceKind::jump)) continue;
      const auto own = std::ranges::lower_bound(image_.relocations, slot, {}, &native::Relocation::slot);
      if (const auto import = imports_by_slot_.find(slot); import != imports_by_slot_.end())
        found_.imports.push_back({import->second->name, {function.entry}});
      else if (is_among_stubs && own != image_.relocations.end() && own->slot == slot && entries_.contains(own->target))
        function.stub_for = own->target;
      else
        continue;
      function.flows.clear();
      return;
    }
  }

  // Nothing lists the pointers in data, so each place that one is likely to lead to is asked who refers to it.
  void read_pointers() {
    pointed_at_.insert(entries_.begin(), entries_.end());
    pointed_at_.insert(string_starts_.begin(), string_starts_.end());
    for (const Place& place : found_.names) pointed_at_.insert(place.address);
    for (const native::Relocation& relocation : image_.relocations) pointed_at_.insert(relocation.target);
    std::erase_if(pointed_at_, [&](Address address) { return image_.section_at(address) == nullptr; });
    for (const bridge::EngineImport& import : found_.imports) pointed_at_.insert(import.addresses.front());
    each_reference({pointed_at_.begin(), pointed_at_.end()}, "to", "data", [&](Address from, Address to, auto) {
      if (!image_.is_executable(from) || image_.pointer_at(from) == to)
        found_.pointers.push_back({from, to, ReferenceKind::pointer});
    });
  }

  void each_reference(const std::vector<Address>& places, std::string_view direction, std::string_view type,
                      const auto& take) {
    constexpr int64_t most_references = 200 * references_per_page;
    std::vector<Address> unfinished = places;
    for (int64_t offset = 0; !unfinished.empty() && offset < most_references; offset += references_per_page) {
      in_batches(std::exchange(unfinished, {}), queries_per_call, [&](std::span<const Address> batch) {
        JsonArray queries;
        for (const Address place : batch)
          queries.push_back(JsonObject{{"addr", hex(place)},
                                       {"direction", direction},
                                       {"xref_type", type},
                                       {"offset", offset},
                                       {"count", references_per_page},
                                       {"include_fn", false}});
        const Json result = client_.call(Reading::xref_query, {{"queries", std::move(queries)}});
        const JsonArray& pages = answers_in(result, batch.size());
        for (size_t index = 0; index < batch.size(); ++index) {
          // IDA refers to no place that it has not loaded.
          const std::string_view error = text_of(member(pages[index], "error"));
          if (!error.empty() && (direction == "from" || !error.contains("not mapped")))
            unanswered_.insert(batch[index]);
          for (const Json& row : list_in(pages[index], "data"))
            take(address_in(row, "from"), address_in(row, "to"), text_in(row, "type"));
          if (!member(pages[index], "next_offset").is_null()) unfinished.push_back(batch[index]);
        }
      });
    }
    unanswered_.insert(unfinished.begin(), unfinished.end());
  }

  Client& client_;
  const native::Image& image_;
  std::map<Address, const native::Import*> imports_by_slot_;
  bridge::Inventory found_;
  std::set<Address> entries_, string_starts_, pointed_at_;
  std::set<Address> unread_, cut_, unanswered_;
};

}  // namespace

bridge::Inventory read_inventory(Client& client, const native::Image& image, const Progress& progress) {
  return InventoryReader(client, image).read(progress);
}

}  // namespace rea::ida
