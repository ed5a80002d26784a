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

std::strong_ordering order_in_any_case(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                [&](char one, char other) { return lower(one) <=> lower(other); });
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

bool Directory::ByName::precedes(std::string_view left, std::string_view right) {
  const std::strong_ordering order = order_in_any_case(left, right);
  return order != 0 ? order < 0 : left < right;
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
  auto next = entries_.lower_bound(name);
  for (; next != entries_.end() && next->name == entry.name; next = entries_.lower_bound(entry.name))
    entry.name = fmt::format("{}~{}", name, ++repeats_[name] + 1);
  if (entry.name != name) add_note(entry, "an earlier member has the same name");
  const auto is_twin = [&](auto other) {
    return other != entries_.end() && order_in_any_case(other->name, entry.name) == 0;
  };
  if (const auto twin = is_twin(next) || next == entries_.begin() ? next : std::prev(next); is_twin(twin))
    add_note(entry, "its name differs only in case from " + twin->name);
  in_order_.push_back(&*entries_.insert(next, std::move(entry)));
}

void Directory::add_remainder(const Content& content, uint64_t end) {
  if (const Content rest = content.rest(end); !is_padding(rest.bytes)) add(Entry::of('@' + hex(end), rest));
}

const Entry* Directory::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() ? &*found : nullptr;
}

}  // namespace rea::containers
