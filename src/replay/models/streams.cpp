// stdio.h. All ways to print come to one, since compilers choose among them freely. Nothing is really printed.

#include "replay/models/models.h"

namespace rea::replay {
namespace {

uint64_t output(Call& call) { return standard_stream(call.world, 1); }

// A name with a v takes a va_list.
std::string text_from(Call& call, size_t format) {
  const bool has_list = call.import.name.find('v') < call.import.name.find("printf");
  return formatted(call, call[format], has_list ? call.from_list(format + 1) : call.unnamed(format + 1));
}

void print(Call& call, uint64_t stream, std::string text, std::optional<uint64_t> result = {}) {
  if (call.world.memory.view(stream).empty()) throw Stop::at(Stop::Cause::read, stream);
  const uint64_t size = text.size();
  call.print(stream, std::move(text));
  call.give(result.value_or(size));
}

void print_into(Call& call, uint64_t room, size_t format) {
  const uint64_t buffer = call[0];
  const std::string text = text_from(call, format);
  if (room != 0) call.write(buffer, text.substr(0, room - 1) + '\0');
  call.give(text.size());
}

// Microsoft's adds no end to a text that fills the buffer, and fails for a longer one.
void print_unterminated(Call& call) {
  const std::string text = text_from(call, 2);
  call.write(call[0], (text + '\0').substr(0, call[1]));
  call.give(text.size() <= call[1] ? text.size() : UINT64_MAX);
}

void print_allocated(Call& call, size_t format) {
  const std::string text = text_from(call, format);
  const uint64_t copy = call.allocate(text.size() + 1);
  if (copy != 0) call.write(copy, text + '\0'), call.write_number(call[0], copy, call.word_size);
  call.give(copy != 0 ? text.size() : UINT64_MAX);
}

void put_byte(Call& call, uint64_t stream) {
  print(call, stream, std::string(1, static_cast<char>(call[0])), call[0] & 0xff);
}

constexpr auto models = std::to_array<std::pair<std::string_view, Model>>({
    {"printf vprintf", [](Call& c) { print(c, output(c), text_from(c, 0)); }},
    {"__printf_chk __vprintf_chk", [](Call& c) { print(c, output(c), text_from(c, 1)); }},
    {"fprintf vfprintf", [](Call& c) { print(c, c[0], text_from(c, 1)); }},
    {"__fprintf_chk __vfprintf_chk", [](Call& c) { print(c, c[0], text_from(c, 2)); }},
    {"sprintf vsprintf wsprintfA wvsprintfA", [](Call& c) { print_into(c, UINT64_MAX, 1); }},
    {"__sprintf_chk __vsprintf_chk", [](Call& c) { print_into(c, UINT64_MAX, 3); }},
    {"snprintf vsnprintf", [](Call& c) { print_into(c, c[1], 2); }},
    {"__snprintf_chk __vsnprintf_chk", [](Call& c) { print_into(c, c[1], 4); }},
    {"_snprintf _vsnprintf", print_unterminated},
    {"asprintf vasprintf", [](Call& c) { print_allocated(c, 1); }},
    {"__asprintf_chk __vasprintf_chk", [](Call& c) { print_allocated(c, 2); }},
    {"puts", [](Call& c) { print(c, output(c), std::string(c.text(c[0])) + '\n'); }},
    {"fputs fputs_unlocked", [](Call& c) { print(c, c[1], std::string(c.text(c[0])), 1); }},
    {"putchar putchar_unlocked", [](Call& c) { put_byte(c, output(c)); }},
    {"fputc putc _IO_putc fputc_unlocked putc_unlocked", [](Call& c) { put_byte(c, c[1]); }},
    {"__overflow", [](Call& c) { print(c, c[0], std::string(1, static_cast<char>(c[1])), c[1] & 0xff); }},
    {"fwrite fwrite_unlocked",
     [](Call& c) { print(c, c[3], std::string(as_text(c.read(c[0], c[1] * c[2]))), c[1] != 0 ? c[2] : 0); }},
    {"sscanf", [](Call& c) { c.give(scanned(c, c[0], c[1], c.unnamed(2))); }},
    {"vsscanf", [](Call& c) { c.give(scanned(c, c[0], c[1], c.from_list(2))); }},
    {"__iob_func __p__iob", [](Call& c) { c.give(standard_stream(c.world, 0)); }},
    {"__acrt_iob_func", [](Call& c) { c.give(standard_stream(c.world, c[0] % 3)); }},
    {"_lock _unlock _lock_file _unlock_file", [](Call&) {}},
    {"gettext", [](Call& c) { c.give(c[0]); }},
    {"dgettext dcgettext", [](Call& c) { c.give(c[1]); }},
});

}  // namespace

Models stream_models() { return models; }

}  // namespace rea::replay
