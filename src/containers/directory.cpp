#include "containers/directory.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/text.h"

namespace rea::containers {
namespace {

void add_note(Entry& entry, const std::string& note) { entry.note = entry.note ? *entry.note + "; " + note : note; }

std::string tidied(std::string_view name) {
  std::string path;
  for (const std::string_view part : split(name, '/')) {
    if (!part.empty() && part != ".") path.append(path.empty() ? "" : "/").append(part);
  }
  return path.empty() ? "unnamed" : encoded_name(path);
}

}  // namespace

Entry Entry::of(std::string name, Content content) {
  const uint64_t size = content.bytes.size();
  return {std::move(name), size, [content = std::move(content)] { return content; }};
}

Entry Entry::link_to(std::string name, std::string_view destination) {
  Entry entry = of(std::move(name), Content::of(std::string(destination)));
  entry.kind = "link";
  entry.link = encoded_name(destination);
  return entry;
}

Entry Entry::special(std::string name, uint32_t mode) {
  return {.name = std::move(name), .kind = S_ISFIFO(mode) ? "fifo" : S_ISSOCK(mode) ? "socket" : "device"};
}

Entry Entry::unreadable(std::string name, uint64_t size, std::string cause) {
  return {std::move(name), size, [cause = std::move(cause)] -> Content { throw damaged(cause); }};
}

void Directory::add(Entry entry) {
  name_bytes_ += entry.name.size() + entry.link.value_or("").size();
  if (entries_.size() == most_members)
    throw damaged(fmt::format("it has more than the limit of {} members", most_members));
  if (name_bytes_ > most_name_bytes)
    throw damaged(fmt::format("its names pass the limit of {} MiB", most_name_bytes >> 20));

  if (entry.name.starts_with('/')) add_note(entry, "its name is absolute");
  const std::string name = tidied(entry.name);
  entry.name = name;
  while (!by_name_.emplace(entry.name, entries_.size()).second)
    entry.name = fmt::format("{}~{}", name, ++repeats_[name] + 1);
  if (entry.name != name) add_note(entry, "an earlier member has the same name");
  if (const auto [twin, is_new] = by_lowercase_.emplace(lowercase(entry.name), entries_.size()); !is_new)
    add_note(entry, "its name differs only in case from " + entries_[twin->second].name);
  entries_.push_back(std::move(entry));
}

void Directory::add_remainder(const Content& content, uint64_t end) {
  if (const Content rest = content.rest(end); !is_padding(rest.bytes)) add(Entry::of('@' + hex(end), rest));
}

const Entry* Directory::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &entries_[found->second] : nullptr;
}

}  // namespace rea::containers
