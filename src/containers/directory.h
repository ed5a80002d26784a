#pragma once

// What a reader of one container format gives: a table of entries, none of which has been read yet.

#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "containers/content.h"
#include "domain/members.h"
#include "domain/unpacker.h"

namespace rea::containers {

inline constexpr size_t most_members = 400'000, most_name_bytes = 64 << 20;

struct Entry {
  std::string name;  // the reader gives its bytes, and the directory encodes it
  uint64_t size = 0;
  // Any thread may call it. It throws `unsupported_target` if nothing can be read. A device has none.
  std::function<Content()> read;
  uint32_t mode = 0;
  std::optional<std::string> link;
  std::optional<std::string> kind;  // where the container knows better than the bytes
  std::optional<uint64_t> entropy_percent;
  std::optional<std::string> declared_sha256;
  std::optional<std::string> note;
  std::optional<LoadOptions> load;
  std::optional<std::string> guess;  // about `load`
  std::optional<uint64_t> offset;    // in a program, by which it may be named too, as @0xOFFSET

  static Entry of(std::string name, Content content);
  static Entry link_to(std::string name, std::string_view destination);
  static Entry special(std::string name, uint32_t mode);
  static Entry unreadable(std::string name, uint64_t size, std::string cause);
};

class Directory {
 public:
  Directory() = default;
  // A copy would point at the entries of the original.
  Directory(Directory&&) = default;
  Directory& operator=(Directory&&) = default;

  // A name loses any leading `/` and `./`, and one that is taken gets `~2`. Throws past the limits.
  void add(Entry entry);
  // What follows the end of a container, unless it is padding.
  void add_remainder(const Content& content, uint64_t end);
  // As they were added.
  auto entries() const {
    return std::views::transform(in_order_, [](const Entry* entry) -> const Entry& { return *entry; });
  }
  const Entry* find(std::string_view name) const;

  std::optional<std::string> kind;  // where the names say more than the format: apk, deb
  std::optional<std::string> note;
  std::optional<std::string> problem;  // why there may be more entries
  bool is_from_unpacker = false;

 private:
  // Names that differ only in case are neighbours.
  struct ByName {
    using is_transparent = void;
    static std::string_view key(std::string_view name) { return name; }
    static std::string_view key(const Entry& entry) { return entry.name; }
    static bool precedes(std::string_view left, std::string_view right);
    bool operator()(const auto& left, const auto& right) const { return precedes(key(left), key(right)); }
  };

  std::set<Entry, ByName> entries_;
  std::vector<const Entry*> in_order_;
  std::map<std::string, size_t> repeats_;
  uint64_t name_bytes_ = 0;
};

// What a reader may use besides its bytes.
struct Surroundings {
  Budget& budget;
  // The entry whose name is the container's own and then `suffix`, in what holds them both.
  std::function<std::optional<Entry>(const std::string& suffix)> sibling;
  const std::optional<Unpacker>& unpacker;
};

// It throws `unsupported_target` at damage that it cannot get past, and what it added until then is kept.
using Reader = void (*)(const Content& content, Surroundings& surroundings, Directory& directory);

}  // namespace rea::containers
