// ctype.h, with the tables that glibc's macros read.

#include <cctype>

#include "replay/models/models.h"

namespace rea::replay {
namespace {

// The classes in the order of their bits in glibc's table.
constexpr std::array<int (*)(int), 16> classes{isblank, iscntrl, ispunct, isalnum, nullptr,  nullptr, nullptr, nullptr,
                                               isupper, islower, isalpha, isdigit, isxdigit, isspace, isprint, isgraph};

bool is_ascii(int character) { return character >= 0 && character < 0x80; }
int lower(int character) { return is_ascii(character) ? std::tolower(character) : character; }
int upper(int character) { return is_ascii(character) ? std::toupper(character) : character; }

int class_bits(int character) {
  int bits = 0;
  for (size_t bit = 0; bit < classes.size() && is_ascii(character); ++bit) {
    if (classes.at(bit) != nullptr && classes.at(bit)(character) != 0) bits |= 1 << bit;
  }
  return bits;
}

template <int Bit>
void is_of_class(Call& call) {
  const int bits = class_bits(call.integer(0)) & 1 << Bit;
  const uint64_t entry = call.world.words.number_in(Words().bytes_of(bits, 2));
  call.give(call.world.subject.platform.system == native::System::gnu ? entry : std::min(bits, 1));
}

template <int Table>
void table_place(Call& call) {
  call.give(call.world.library_data + ctype_offset + 8 * Table);
}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"isblank", is_of_class<0>},
    {"iscntrl", is_of_class<1>},
    {"ispunct", is_of_class<2>},
    {"isalnum", is_of_class<3>},
    {"isupper", is_of_class<8>},
    {"islower", is_of_class<9>},
    {"isalpha", is_of_class<10>},
    {"isdigit", is_of_class<11>},
    {"isxdigit", is_of_class<12>},
    {"isspace", is_of_class<13>},
    {"isprint", is_of_class<14>},
    {"isgraph", is_of_class<15>},
    {"isascii __isascii", [](Call& c) { c.give(is_ascii(c.integer(0)) ? 1 : 0); }},
    {"tolower __tolower", [](Call& c) { c.give(lower(c.integer(0))); }},
    {"toupper __toupper", [](Call& c) { c.give(upper(c.integer(0))); }},
    {"__ctype_b_loc", table_place<0>},
    {"__ctype_tolower_loc", table_place<1>},
    {"__ctype_toupper_loc", table_place<2>},
});

}  // namespace

Models character_models() { return models; }

void prepare_character_tables(World& world) {
  const uint64_t pointers = world.library_data + ctype_offset;
  for (uint64_t table = 0; const auto entry : {class_bits, lower, upper}) {
    const uint64_t size = table == 0 ? 2 : 4, zero = world.add_table(384 * size) + 128 * size;
    world.set_word(pointers + 8 * table++, zero);
    // The bits of the classes are so numbered that their bytes are the same in either order.
    const Words words = size == 2 ? Words() : world.words;
    // A negative char stands for its byte, but for EOF.
    for (int character = -128; character < 256; ++character)
      world.memory.set(zero + character * size, words.bytes_of(entry(character == -1 ? -1 : character & 0xff), size));
  }
}

}  // namespace rea::replay
