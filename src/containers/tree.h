#pragma once

#include <list>
#include <mutex>

#include "base/progress.h"
#include "containers/directory.h"

namespace rea::containers {

// A file or a folder, and its members at every depth. The empty name is that of the root. Threads may share it.
class Tree {
 public:
  Tree(FileVersion root, std::optional<Unpacker> unpacker);

  // Follows links, so `member` in what it gives may be another name. Throws `target_unavailable` if there is none,
  // and `unsupported_target` if it cannot be read. The root's digest is left to whoever hashed it, but for a folder's.
  MemberFacts describe(std::string_view member);
  // The name is one that `describe` or `list` gave.
  Content read(std::string_view member);
  Listing list(std::string_view member, unsigned jobs, const Progress& progress);

 private:
  // A member that has been read, with its own members once it is opened.
  struct Node {
    MemberFacts facts;
    Content content;
    Reader reader = nullptr;
    Directory directory;
  };
  using Sibling = decltype(Surroundings::sibling);
  class Lister;

  static std::string folder_digest(const Directory& folder, const Listing& listing);
  static Node examine(const Entry& entry, bool with_digest);
  void open(Node& node, Budget& budget, const Sibling& sibling) const;
  std::shared_ptr<const Node> opened(std::string_view member);
  Entry root_entry() const;
  Entry entry_of(std::string_view member);
  Sibling siblings_on_disk() const;
  std::string locate(std::string_view member);

  const FileVersion root_;
  const bool is_folder_;
  const std::optional<Unpacker> unpacker_;
  std::recursive_mutex opening_;
  std::list<std::pair<std::string, std::shared_ptr<const Node>>> recent_;  // the last used first
};

}  // namespace rea::containers
