#include "containers/tree.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/digest.h"
#include "base/parallel.h"
#include "base/text.h"
#include "containers/apps.h"
#include "containers/formats/readers.h"
#include "containers/kinds.h"
#include "containers/regions.h"
#include "containers/scripts.h"
#include "native/load/load.h"

namespace rea::containers {
namespace {

constexpr size_t most_depth = 16;

std::function<std::optional<Entry>(const std::string&)> siblings_in(const Directory& directory, std::string name) {
  return [&directory, name = std::move(name)](const std::string& suffix) {
    const Entry* entry = directory.find(name + suffix);
    return entry != nullptr ? std::optional(*entry) : std::nullopt;
  };
}

const Entry* entry_named(const Directory& directory, const std::string& name, bool has_slices) {
  if (const Entry* entry = directory.find(name); entry != nullptr && !entry->link) return entry;
  const std::optional<std::string> path = without_links(name, [&](const std::string& part) {
    const Entry* entry = directory.find(part);
    return entry != nullptr ? entry->link : std::nullopt;
  });
  if (const Entry* entry = path ? directory.find(*path) : nullptr) return entry;
  if (const Entry* link = directory.find(name))
    throw damaged(fmt::format("{} is a link to {}, which is no member", name, *link->link));
  const auto entries = directory.entries();
  // A region is also named by any spelling of its offset, and a slice by any of its processor.
  if (const auto offset = name.starts_with('@') ? parse_address(name.substr(1)) : std::nullopt) {
    const auto named = std::ranges::find(entries, std::optional(offset->value), &Entry::offset);
    return named != entries.end() ? &*named : directory.find('@' + hex(*offset));
  }
  const native::Architecture wanted = native::architecture_named(name);
  const auto slice =
      std::ranges::find(entries, wanted, [](const Entry& entry) { return native::architecture_named(entry.name); });
  return has_slices && wanted != native::Architecture::other && slice != entries.end() ? &*slice : nullptr;
}

}  // namespace

// Members are read and hashed a batch at a time on every core, and opened in order.
class Tree::Lister {
 public:
  Lister(const Tree& tree, Listing& listing, unsigned jobs, const Progress& progress)
      : tree_(tree), listing_(listing), budget_(listing.whole.size.value_or(0)), jobs_(jobs), progress_(progress) {}

  void add_members(const Directory& directory, const std::string& path, size_t depth) {
    constexpr uint64_t batch_count = 256, batch_bytes = 64 << 20;
    listing_.needs_unpacker |= directory.is_from_unpacker;
    const auto entries = directory.entries();
    for (auto next = entries.begin(); next != entries.end() && !is_full_;) {
      std::vector<Entry> batch;
      for (uint64_t bytes = 0; next != entries.end() && batch.size() < batch_count && bytes < batch_bytes; ++next)
        bytes += batch.emplace_back(paid_for(*next)).size;
      std::vector<Node> nodes(batch.size());
      parallel_for(batch.size(), jobs_, [&](size_t index) { nodes[index] = examine(batch[index], true); });
      for (Node& node : nodes) add(std::move(node), directory, path, depth);
      progress_(fmt::format("listing members: {}", listing_.members.size()));
    }
  }

 private:
  Entry paid_for(const Entry& entry) {
    if (entry.size > budget_.for_one()) return Entry::unreadable(entry.name, entry.size, budget_.refusal());
    budget_.spend(entry.size);
    return entry;
  }

  void add(Node node, const Directory& parent, const std::string& path, size_t depth) {
    name_bytes_ += path.size() + node.facts.member.size();
    is_full_ = listing_.members.size() == most_members || name_bytes_ > most_name_bytes;
    if (is_full_) {
      listing_.whole.problem = fmt::format(
          "it passes the limit of {} members, or of {} MiB for their names; name one to list what that holds",
          most_members, most_name_bytes >> 20);
      return;
    }
    if (depth < most_depth) {
      tree_.open(node, budget_, siblings_in(parent, node.facts.member));
    } else if (node.facts.role == MemberRole::container) {
      node.facts.problem = fmt::format("it lies at the limit of {} containers deep, and was not opened", most_depth);
    }
    node.facts.member = member_path(path, node.facts.member);
    listing_.members.push_back(node.facts);
    // Data in which nothing was found is divided by entropy only when it is asked about.
    if (node.facts.kind != "data") add_members(node.directory, node.facts.member, depth + 1);
  }

  const Tree& tree_;
  Listing& listing_;
  Budget budget_;
  unsigned jobs_;
  const Progress& progress_;
  uint64_t name_bytes_ = 0;
  bool is_full_ = false;
};

Tree::Tree(FileVersion root, std::optional<Unpacker> unpacker)
    : root_(std::move(root)), is_folder_(std::filesystem::is_directory(root_.path)), unpacker_(std::move(unpacker)) {}

Tree::Node Tree::examine(const Entry& entry, bool with_digest) {
  Node node;
  MemberFacts& facts = node.facts;
  facts = {{.member = entry.name,
            .kind = entry.kind.value_or("unknown"),
            .size = entry.size,
            .link = entry.link,
            .entropy_percent = entry.entropy_percent,
            .note = entry.note}};
  if ((entry.mode & S_ISUID) != 0) facts.setuid = true;
  facts.is_executable = (entry.mode & S_IXUSR) != 0;
  native::Gaps gaps;
  if (!entry.read || !native::attempt(gaps, [&] { node.content = entry.read(); })) {
    if (!gaps.empty()) facts.problem = gaps.front();
    facts.is_script = !entry.kind && is_script(facts, {});
    return node;
  }
  facts.size = node.content.bytes.size();
  facts.problem = node.content.damage;
  if (with_digest) facts.sha256 = sha256(node.content.bytes);
  if (with_digest && entry.declared_sha256) {
    facts.integrity = *facts.sha256 == *entry.declared_sha256 ? Integrity::matches : Integrity::mismatch;
    if (facts.integrity == Integrity::mismatch && !facts.problem)
      facts.problem = "integrity mismatch: its container declares the SHA-256 " + shortened(*entry.declared_sha256, 64);
  }
  if (entry.kind && entry.kind != "data") return node;
  facts.load = entry.load;
  facts.guess = entry.guess;
  node.reader = classify(node.content.bytes, facts);
  facts.is_script = facts.sha256 && is_script(facts, node.content.bytes);
  // A region that is left over has been scanned.
  if (entry.kind && facts.role != MemberRole::container) node.reader = nullptr;
  return node;
}

void Tree::open(Node& node, Budget& budget, const Sibling& sibling) const {
  if (node.reader == nullptr) return;
  Surroundings surroundings{budget, sibling, unpacker_};
  Directory& directory = node.directory;
  native::Gaps gaps;
  if (!native::attempt(gaps, [&] { node.reader(node.content, surroundings, directory); }))
    directory.problem = gaps.front();

  MemberFacts& facts = node.facts;
  if (directory.kind && (node.reader != read_regions || facts.kind == "data")) {
    facts.kind = *directory.kind;
    facts.role = MemberRole::container;
  }
  if (directory.note) facts.note = (facts.note ? *facts.note + "; " : "") + *directory.note;
  if (!facts.problem) facts.problem = directory.problem;
}

Entry Tree::root_entry() const { return Entry::of("", Content::of(root_)); }

Tree::Sibling Tree::siblings_on_disk() const {
  return [this, folder = std::shared_ptr<Directory>()](const std::string& suffix) mutable -> std::optional<Entry> {
    const size_t slash = suffix.find('/');
    const std::filesystem::path path = root_.path.native() + suffix.substr(0, slash);
    if (folder == nullptr) {
      folder = std::make_shared<Directory>();
      if (std::error_code problem; std::filesystem::is_directory(std::filesystem::symlink_status(path, problem)))
        read_folder(path, *folder);
    }
    return siblings_in(*folder, "")(suffix.substr(slash + 1));
  };
}

std::shared_ptr<const Tree::Node> Tree::opened(std::string_view member) {
  constexpr size_t most_kept = most_depth + 4;
  const std::lock_guard lock(opening_);
  // This also keeps it among the recent, for the sake of this member's neighbours.
  const std::shared_ptr<const Node> parent = member.empty() ? nullptr : opened(container_of(member));
  if (const auto known =
          std::ranges::find(recent_, member, [](const auto& row) -> std::string_view { return row.first; });
      known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return known->second;
  }
  const auto node = std::make_shared<Node>();
  if (member.empty() && is_folder_) {
    native::Gaps gaps;
    if (!native::attempt(gaps, [&] { read_folder(root_.path, node->directory); })) node->facts.problem = gaps.front();
    node->facts.kind = node->directory.find("Contents/Info.plist") != nullptr ? "app-bundle" : "folder";
    node->facts.role = MemberRole::container;
    node->facts.size = 0;
    for (const Entry& entry : node->directory.entries()) *node->facts.size += entry.size;
  } else {
    const Entry entry = entry_of(member);
    *node = examine(entry, false);
    Budget budget(node->content.bytes.size());
    open(*node, budget, parent != nullptr ? siblings_in(parent->directory, entry.name) : siblings_on_disk());
  }
  recent_.emplace_front(member, node);
  if (recent_.size() > most_kept) recent_.pop_back();
  return node;
}

Entry Tree::entry_of(std::string_view member) {
  if (member.empty()) return root_entry();
  const std::shared_ptr<const Node> parent = opened(container_of(member));
  const Entry* entry = parent->directory.find(member.substr(member.rfind('!') + 1));
  if (entry == nullptr) throw Error(ErrorCode::target_unavailable, "there is no member " + in_quotes(member));
  if (const Budget budget(std::max(root_.size, *parent->facts.size)); entry->size > budget.for_one())
    return Entry::unreadable(entry->name, entry->size, budget.refusal());
  return *entry;
}

std::string Tree::locate(std::string_view member) {
  const std::vector<std::string_view> names = split(member, '!');
  if (names.size() > 2 * most_depth)
    throw damaged(fmt::format("a member lies at most {} containers deep", 2 * most_depth));
  std::string path;
  for (const std::string_view name : member.empty() ? std::vector<std::string_view>() : names) {
    const std::shared_ptr<const Node> parent = opened(path);
    const Entry* entry = entry_named(parent->directory, std::string(name), parent->facts.kind == "mach-o-fat");
    if (entry == nullptr) throw Error(ErrorCode::target_unavailable, "there is no member " + in_quotes(member));
    path = member_path(path, entry->name);
  }
  return path;
}

MemberFacts Tree::describe(std::string_view member) {
  const std::string path = locate(member);
  if (path.empty() && is_folder_) return opened(path)->facts;
  const Entry entry = entry_of(path);
  const Node node = examine(entry, !path.empty());
  if (!path.empty() && !node.facts.sha256)
    throw damaged(
        fmt::format("{} cannot be read: {}", path, node.facts.problem.value_or("it is a " + node.facts.kind)));
  // A program's own members play no part in what it is.
  MemberFacts facts =
      node.reader == nullptr || node.facts.role == MemberRole::program ? node.facts : opened(path)->facts;
  facts.member = path;
  facts.sha256 = node.facts.sha256;
  facts.integrity = node.facts.integrity;
  facts.is_script = node.facts.is_script;
  if (node.facts.problem) facts.problem = node.facts.problem;
  return facts;
}

Content Tree::read(std::string_view member) { return entry_of(member).read(); }

// The listing has most of the digests, but may have been cut short by what some file holds.
std::string Tree::folder_digest(const Directory& folder, const Listing& listing) {
  std::map<std::string, std::string> pairs;
  const auto add = [&](const Member& row) {
    pairs[row.member] = (row.link ? "link " : "") + row.sha256.value_or(row.kind);
  };
  for (const Member& row : listing.members) {
    if (!row.member.contains('!') && row.sha256) add(row);
  }
  for (const Entry& entry : folder.entries()) {
    if (!pairs.contains(entry.name)) add(examine(entry, true).facts);
  }
  Sha256 digest;
  for (const auto& [path, own] : pairs) digest.add(as_bytes(fmt::format("{}\t{}\n", path, own)));
  return digest.finish();
}

Listing Tree::list(std::string_view member, unsigned jobs, const Progress& progress) {
  const std::shared_ptr<const Node> node = opened(member);
  Listing listing{node->facts};
  listing.whole.member.clear();
  listing.members.reserve(node->directory.entries().size());
  Lister(*this, listing, jobs, progress).add_members(node->directory, "", 1);
  if (member.empty() && is_folder_) listing.whole.sha256 = folder_digest(node->directory, listing);
  listing.scripts = describe_scripts(listing);
  describe_apps(listing, [&](const MemberFacts& row) {
    Content content;
    native::Gaps gaps;
    native::attempt(gaps, [&] { content = read(member_path(member, row.member)); });
    return content;
  });
  return listing;
}

}  // namespace rea::containers
