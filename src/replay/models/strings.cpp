// string.h and its kin.

#include "base/text.h"
#include "replay/models/models.h"

namespace rea::replay {
namespace {

constexpr auto none = std::string_view::npos;

// Memory may be read no further than the first difference.
int compared(Call& call, uint64_t most, bool stops_at_zero, bool ignores_case) {
  const uint64_t left = call[0], right = call[1];
  const Bytes one = call.world.memory.view(left), other = call.world.memory.view(right);
  const auto folded = [&](uint8_t byte) { return ignores_case && byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte; };
  const uint64_t valid = std::min({most, one.size(), other.size()});
  uint64_t same = 0;
  while (same < valid && folded(one[same]) == folded(other[same]) && !(stops_at_zero && one[same] == 0)) ++same;
  for (const uint64_t address : {left, right}) call.read(address, std::min(same + 1, most));
  const int difference = same == most ? 0 : folded(one[same]) - folded(other[same]);
  call.machine.trace.add_feature(call.machine.last_block().start,
                                 0x100 + (difference == 0 ? 0 : std::min<uint64_t>(same + 1, 8)), true);
  for (const auto& [address, bytes] : {std::pair(left, other), std::pair(right, one)}) {
    const std::string_view text = as_text(bytes).substr(0, std::min<uint64_t>(most, 256));
    if (difference != 0)
      call.machine.trace.add_text(address,
                                  stops_at_zero && text.contains('\0') ? text.substr(0, text.find('\0') + 1) : text);
  }
  return difference;
}

void give_place(Call& call, uint64_t start, size_t offset) { call.give(offset == none ? 0 : start + offset); }

// The text of argument `number`, which the first is searched for.
std::string_view sought(Call& call, size_t number) {
  const std::string_view text = call.text(call[number]);
  call.machine.trace.add_text(call[0], text);
  call.charge(call.text(call[0]).size() / 16 * text.size());
  return text;
}

char sought_byte(Call& call) {
  const char byte = static_cast<char>(call[1]);
  call.machine.trace.add_text(call[0], {&byte, 1});
  return byte;
}

std::string with_end(std::string_view text) { return std::string(text) + '\0'; }

void fill(Call& call, uint64_t address, uint64_t byte, uint64_t size) {
  if (const uint64_t valid = call.world.memory.view(address).size(); size > valid)
    throw Stop::at(Stop::Cause::write, address + valid);
  call.write(address, std::string(size, static_cast<char>(byte)));
}

// Gives the length of the text that was copied.
uint64_t copy_padded(Call& call) {
  const std::string text(call.text(call[1], call[2]));
  fill(call, call[0], 0, call[2]);
  call.write(call[0], text);
  return text.size();
}

void copy_bounded(Call& call, uint64_t used) {
  const std::string text(call.text(call[1]));
  if (used < call[2]) call.write(call[0] + used, with_end(text.substr(0, call[2] - used - 1)));
  call.give(used + text.size());
}

void duplicate(Call& call, uint64_t most) {
  const std::string text = with_end(call.text(call[0], most));
  const uint64_t copy = call.allocate(text.size());
  if (copy != 0) call.write(copy, text);
  call.give(copy);
}

void next_token(Call& call, uint64_t state) {
  const uint64_t start = call[0] != 0 ? call[0] : call.world.word_at(state);
  const std::string_view text = call.text(start), separators = call.text(call[1]);
  call.machine.trace.add_text(start, separators);
  call.charge(text.size() / 16 * separators.size());
  const size_t first = text.find_first_not_of(separators), end = text.find_first_of(separators, first);
  if (end != none) call.write_number(start + end, 0, 1);
  call.write_number(state, start + (end != none ? end + 1 : text.size()), call.word_size);
  give_place(call, start, first);
}

void wide_length(Call& call) {
  const uint64_t unit = call.world.subject.platform.system == native::System::windows ? 2 : 4;
  uint64_t length = 0;
  for (; call.world.words.number_in(call.read(call[0] + length * unit, unit)) != 0; ++length) call.charge(1);
  call.give(length);
}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"memcpy memmove", [](Call& c) { c.write(c[0], as_text(c.read(c[1], c[2]))), c.give(c[0]); }},
    {"mempcpy", [](Call& c) { c.write(c[0], as_text(c.read(c[1], c[2]))), c.give(c[0] + c[2]); }},
    {"memset", [](Call& c) { fill(c, c[0], c[1], c[2]), c.give(c[0]); }},
    {"bzero __bzero explicit_bzero", [](Call& c) { fill(c, c[0], 0, c[1]); }},
    {"memcmp bcmp", [](Call& c) { c.give(compared(c, c[2], false, false)); }},
    {"strcmp strcoll", [](Call& c) { c.give(compared(c, UINT64_MAX, true, false)); }},
    {"strncmp", [](Call& c) { c.give(compared(c, c[2], true, false)); }},
    {"strcasecmp _stricmp _strcmpi", [](Call& c) { c.give(compared(c, UINT64_MAX, true, true)); }},
    {"strncasecmp _strnicmp", [](Call& c) { c.give(compared(c, c[2], true, true)); }},
    {"strlen lstrlenA", [](Call& c) { c.give(c.text(c[0]).size()); }},
    {"strnlen", [](Call& c) { c.give(c.text(c[0], c[1]).size()); }},
    {"wcslen", wide_length},
    {"memchr",
     [](Call& c) {
       const size_t offset = c.text(c[0], c[2], sought_byte(c)).size();
       give_place(c, c[0], offset < c[2] ? offset : none);
     }},
    {"rawmemchr", [](Call& c) { c.give(c[0] + c.text(c[0], UINT64_MAX, sought_byte(c)).size()); }},
    {"memrchr", [](Call& c) { give_place(c, c[0], as_text(c.read(c[0], c[2])).rfind(sought_byte(c))); }},
    {"memmem",
     [](Call& c) {
       c.charge(c.read(c[0], c[1]).size() / 16 * c.read(c[2], c[3]).size()),
           give_place(c, c[0], as_text(c.read(c[0], c[1])).find(as_text(c.read(c[2], c[3]))));
     }},
    {"strchr index", [](Call& c) { give_place(c, c[0], with_end(c.text(c[0])).find(sought_byte(c))); }},
    {"strrchr rindex", [](Call& c) { give_place(c, c[0], with_end(c.text(c[0])).rfind(sought_byte(c))); }},
    {"strchrnul", [](Call& c) { c.give(c[0] + std::min(c.text(c[0]).find(sought_byte(c)), c.text(c[0]).size())); }},
    {"strstr", [](Call& c) { give_place(c, c[0], c.text(c[0]).find(sought(c, 1))); }},
    {"strcasestr", [](Call& c) { give_place(c, c[0], lowercase(c.text(c[0])).find(lowercase(sought(c, 1)))); }},
    {"strpbrk", [](Call& c) { give_place(c, c[0], c.text(c[0]).find_first_of(sought(c, 1))); }},
    {"strspn", [](Call& c) { c.give(with_end(c.text(c[0])).find_first_not_of(sought(c, 1))); }},
    {"strcspn", [](Call& c) { c.give(std::min(c.text(c[0]).find_first_of(sought(c, 1)), c.text(c[0]).size())); }},
    {"strcpy lstrcpyA", [](Call& c) { c.write(c[0], with_end(c.text(c[1]))), c.give(c[0]); }},
    {"stpcpy", [](Call& c) { c.write(c[0], with_end(c.text(c[1]))), c.give(c[0] + c.text(c[0]).size()); }},
    {"strncpy", [](Call& c) { copy_padded(c), c.give(c[0]); }},
    {"stpncpy", [](Call& c) { c.give(c[0] + copy_padded(c)); }},
    {"strcat lstrcatA", [](Call& c) { c.write(c[0] + c.text(c[0]).size(), with_end(c.text(c[1]))), c.give(c[0]); }},
    {"strncat", [](Call& c) { c.write(c[0] + c.text(c[0]).size(), with_end(c.text(c[1], c[2]))), c.give(c[0]); }},
    {"strlcpy", [](Call& c) { copy_bounded(c, 0); }},
    {"strlcat", [](Call& c) { copy_bounded(c, c.text(c[0], c[2]).size()); }},
    {"strdup _strdup __strdup", [](Call& c) { duplicate(c, UINT64_MAX); }},
    {"strndup __strndup", [](Call& c) { duplicate(c, c[1]); }},
    {"strtok", [](Call& c) { next_token(c, c.world.library_data + token_offset); }},
    {"strtok_r __strtok_r", [](Call& c) { next_token(c, c[2]); }},
});

}  // namespace

Models string_models() { return models; }

}  // namespace rea::replay
