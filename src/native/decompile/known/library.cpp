#include "native/decompile/known/library.h"

#include <algorithm>

#include "base/ascii.h"
#include "native/decompile/known/parse/tokens.h"

namespace rea::native {
namespace {

std::string expanded(std::string_view text, const HeaderVariant& variant) {
  std::string result;
  for (size_t mark = 0; (mark = text.find_first_of("#$")) != std::string_view::npos; text.remove_prefix(mark + 1))
    result.append(text.substr(0, mark)).append(text[mark] == '#' ? variant.suffix : variant.type);
  return result.append(text);
}

// The word that ends at `end`, if any.
std::string_view word_before(std::string_view text, size_t end) {
  size_t start = end;
  while (start > 0 && (is_word_letter(text[start - 1]) || text[start - 1] == '#')) --start;
  return text.substr(start, end - start);
}

// Takes the first declaration off `text`, and lists the names that it declares.
std::string_view take_declaration(std::string_view& text, std::vector<std::string>& names) {
  size_t end = 0;
  while (end < text.size()) {
    const char letter = text[end];
    if (letter == '{') {
      const std::string_view tag = word_before(text, end - 1);
      if (tag != "struct" && tag != "union") names.push_back("struct " + std::string(tag));
      end = text.find('}', end);
    } else if (letter == '(' || letter == ',' || letter == ';' || letter == '[') {
      if (const std::string_view name = word_before(text, end); !name.empty()) names.emplace_back(name);
      if (letter == ';') break;
      if (letter == '(') end = text.find(')', end);
    }
    ++end;
  }
  const std::string_view declaration = text.substr(0, end + 1);
  text.remove_prefix(declaration.size());
  return declaration;
}

}  // namespace

Prototype prototype_of(std::string_view name, c::Type type) {
  Prototype prototype{.type = type, .format_style = name.contains("scanf") ? FormatStyle::scan : FormatStyle::print};
  if (!type->is_variadic) return prototype;
  const auto format = std::ranges::find(type->members, "format", &c::Member::name);
  if (format != type->members.end() && format->type->is(c::TypeKind::pointer) && format->type->target->size == 1)
    prototype.format = format - type->members.begin();
  return prototype;
}

Library::Library(const Platform& platform)
    : declarations_(platform, [this](std::string_view name, bool) { supply(name); }) {
  if (platform.system == System::windows) {
    add_windows_headers(headers_, platform);
  } else {
    add_posix_headers(headers_, platform);
  }
  add_standard_headers(headers_, platform);
  add_runtime_headers(headers_, platform);
  entries_.reserve(2500);
  for (const Header& header : headers_) list_names(header);
}

void Library::list_names(const Header& header) {
  std::vector<std::string> names;
  for (std::string_view text = header.text; !text.empty(); names.clear()) {
    const std::string_view declaration = take_declaration(text, names);
    for (const std::string& name : names) {
      for (const HeaderVariant& variant : header.variants)
        entries_.try_emplace(expanded(name, variant), Entry{declaration, &header, &variant});
    }
  }
}

void Library::supply(std::string_view name) {
  const auto found = entries_.find(std::string(name));
  if (found == entries_.end()) return;
  const auto& [declaration, header, variant] = found->second;
  if (parsed_.emplace(declaration.data(), variant).second)
    declarations_.declare((header->is_stdcall ? "__stdcall " : "") + expanded(declaration, *variant));
}

const Prototype* Library::function(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = prototypes_.find(name); found != prototypes_.end()) return &found->second;
  const c::Type type = declarations_.symbol(name);
  if (type == nullptr || !type->is(c::TypeKind::function)) return nullptr;
  return &prototypes_.emplace(name, prototype_of(name, type)).first->second;
}

c::Type Library::object(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const c::Type type = declarations_.symbol(name);
  return type != nullptr && type->is(c::TypeKind::function) ? nullptr : type;
}

c::Type Library::type_named(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  return declarations_.type_named(name);
}

std::vector<std::string> Library::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& entry : entries_) names.push_back(entry.first);
  std::ranges::sort(names);
  return names;
}

}  // namespace rea::native
