#include "javascript/sources.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/saved_text.h"
#include "base/text.h"
#include "domain/members.h"
#include "javascript/recognition.h"

namespace rea::javascript {
namespace {

size_t valid_prefix(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    const size_t length = static_cast<uint8_t>(text[at]) < 0x80 ? 1 : first_code_point(text.substr(at)).length;
    if (length == 0) break;
    at += length;
  }
  return at;
}

// As a runtime reads it, with U+FFFD for each byte that is not UTF-8.
std::string decoded(Bytes saved) {
  const std::string whole = saved_text(std::string(as_text(saved)));
  std::string text;
  for (std::string_view rest = whole;;) {
    const size_t valid = valid_prefix(rest);
    text += rest.substr(0, valid);
    if (valid == rest.size()) return text;
    append_utf8(text, 0xfffd);
    rest.remove_prefix(valid + 1);
  }
}

void add_field(std::string& pack, std::string_view field) {
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{field.size()});
  pack.append(size.begin(), size.end()).append(field);
}

std::vector<SourceFile> unpacked(Bytes pack) {
  std::vector<SourceFile> files;
  ByteReader reader(pack, "pack of scripts", std::endian::native);
  const auto field = [&] { return as_text(reader.take(reader.u64())); };
  for (reader.seek(pack_magic.size()); !reader.at_end();) {
    SourceFile& file = files.emplace_back();
    file.role = static_cast<FileRole>(reader.u8());
    file.name = field();
    file.problem = field();
    file.text = field();
  }
  std::ranges::stable_partition(files, &SourceFile::has_code);
  Address next = first_script_address;
  for (SourceFile& file : files) {
    file.base = next;
    next = file.top_level() + 1;
  }
  return files;
}

}  // namespace

// Only analysis looks files up by path, so it is made when first needed.
struct Sources::Paths {
  std::once_flag made;
  std::unordered_map<std::string, size_t> numbers;
};

Sources::Sources(Bytes bytes) : paths_(std::make_shared<Paths>()) {
  std::string_view text = as_text(bytes);
  if (text.starts_with(pack_magic)) {
    files_ = unpacked(bytes);
    return;
  }
  if (text.starts_with("\xef\xbb\xbf") || valid_prefix(text) != text.size()) {
    decoded_ = std::make_shared<const std::string>(decoded(bytes));
    text = *decoded_;
  }
  files_.push_back({.role = is_markup(text) ? FileRole::page : FileRole::script, .text = text});
}

const SourceFile* Sources::file_at(Address address) const {
  const auto after = std::ranges::upper_bound(files_, address, {}, &SourceFile::base);
  return after != files_.begin() && address <= after[-1].top_level() ? &after[-1] : nullptr;
}

const SourceFile* Sources::find(std::string_view path) const {
  std::call_once(paths_->made, [&] {
    for (size_t number = 0; number < files_.size(); ++number) paths_->numbers.emplace(path_of(files_[number]), number);
  });
  const auto found = paths_->numbers.find(std::string(path));
  return found != paths_->numbers.end() ? &files_[found->second] : nullptr;
}

Address Sources::end() const { return files_.empty() ? first_script_address : files_.back().top_level() + 1; }

std::string packed(std::string_view name, FileRole role, Bytes saved, std::string_view problem) {
  std::string pack(1, static_cast<char>(role));
  add_field(pack, name);
  add_field(pack, problem);
  add_field(pack, role < FileRole::bytecode ? decoded(saved) : "");
  return pack;
}

std::string path_of(const SourceFile& file) {
  std::string path = '/' + file.name;
  std::ranges::replace(path, '!', '/');
  return valid_utf8(decoded_name(path));
}

}  // namespace rea::javascript
