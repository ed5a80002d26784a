#include "providers/ida/listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "native/discover/ranges.h"
#include "providers/ida/replies.h"

namespace rea::ida {
namespace {

constexpr int64_t most_pages = 20;

// `take` reads one page, and gives its cursor.
void read_pages(Client& client, Reading tool, JsonObject arguments, const char* size_key, int64_t size,
                const auto& take) {
  arguments[size_key] = size;
  for (int64_t page = 0; page < most_pages; ++page) {
    arguments["offset"] = page * size;
    const Json result = client.call(tool, arguments);
    if (member(take(result), "done") == true) return;
  }
  throw Error(ErrorCode::resource_constraint, "IDA's listing of this function is too long to read",
              "Ask about another function, or use another provider.");
}

void require_function(const Json& answer, Address entry) {
  if (const Json& error = member(answer, "error"); error.is_string())
    throw Error(ErrorCode::provider_unavailable,
                fmt::format("IDA cannot list the function at {}: {}", hex(entry), quoted_words(text_of(error))),
                "If it was removed in IDA, close the target in rea and call again.");
}

std::string_view without_comment(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\'') at = std::min(text.find('\'', at + 2), text.size());
    if (text.substr(at).starts_with(';') || text.substr(at).starts_with(" # ")) return trimmed(text.substr(0, at));
  }
  return text;
}

void replace_operand(std::string& text, std::string_view name, const std::string& address) {
  const auto is_of_name = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_$?").contains(letter);
  };
  for (size_t at = text.find(name, text.find(' ')); !name.empty() && at != std::string::npos;
       at = text.find(name, at + 1)) {
    if (at != 0 && !is_of_name(text[at - 1]) && !is_of_name(text[at + name.size()])) {
      text.replace(at, name.size(), address);
      return;
    }
  }
}

std::string instruction_in(const Json& line) {
  std::string text(without_comment(text_in(line, "instruction")));
  if (member(line, "refs").is_null()) return text;
  for (const Json& reference : list_in(line, "refs")) {
    const std::string address = hex(address_in(reference, "addr"));
    std::string name(text_in(reference, "name"));
    replace_operand(text, name, address);
    // The stub that is named .puts is shown as _puts.
    std::ranges::replace(name, '.', '_');
    replace_operand(text, name, address);
  }
  return text;
}

}  // namespace

FlowChart read_flow_chart(Client& client, Address entry) {
  JsonArray blocks;
  read_pages(client, Reading::basic_blocks, {{"addrs", hex(entry)}}, "max_blocks", 10'000, [&](const Json& result) {
    const Json& answer = answers_in(result, 1).front();
    require_function(answer, entry);
    for (const Json& block : list_in(answer, "blocks")) blocks.push_back(block);
    return member(answer, "cursor");
  });
  return FlowChart(blocks);
}

std::vector<bridge::EngineInstruction> read_instructions(Client& client, Address entry, const FlowChart& chart) {
  const std::vector<AddressRange> ranges = chart.ranges();
  std::map<Address, std::string> texts;
  const auto read_from = [&](Address start) {
    read_pages(client, Reading::disasm, {{"addr", hex(start)}}, "max_instructions", 50'000, [&](const Json& result) {
      require_function(result, entry);
      for (const Json& line : list_in(member(result, "asm"), "lines")) {
        const Address address = listed_address(text_in(line, "addr"));
        if (native::range_holding(ranges, address) != nullptr) texts[address] = instruction_in(line);
      }
      return member(result, "cursor");
    });
  };
  read_from(entry);
  // `disasm` leaves out whatever lies below the address that it is given, as a function's cold part often does.
  for (const AddressRange& range : ranges) {
    if (range.start < entry && !texts.contains(range.start)) read_from(range.start);
  }
  std::vector<bridge::EngineInstruction> instructions;
  instructions.reserve(texts.size());
  for (auto& [address, text] : texts) instructions.push_back({address, std::move(text)});
  return instructions;
}

}  // namespace rea::ida
