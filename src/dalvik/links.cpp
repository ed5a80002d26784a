#include "dalvik/links.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

constexpr size_t most_candidates = 16;

bool is_reflective(const MethodId& id) {
  return (id.name == "invoke" && id.owner == "Ljava/lang/reflect/Method;") ||
         (id.name == "newInstance" &&
          (id.owner == "Ljava/lang/reflect/Constructor;" || id.owner == "Ljava/lang/Class;")) ||
         (id.name.starts_with("invoke") && id.owner == "Ljava/lang/invoke/MethodHandle;");
}

// A deque, so that what was handed out stays where it is.
template <class Link>
std::optional<Link>& slot(std::deque<std::optional<Link>>& links, size_t index) {
  if (links.size() <= index) links.resize(index + 1);
  return links[index];
}

}  // namespace

Links::Links(const AppCode& app, Hierarchy& hierarchy, CodeFacts& facts)
    : app_(app), hierarchy_(hierarchy), facts_(facts), known_(app.dexes().size()) {}

// An import is named after the class through which it is inherited, where only one can have it.
const ClassNode* Links::foreign_owner(const ClassNode& node, std::string_view member) {
  const ClassNode* root = hierarchy_.root(node);
  if (&node == root || !root->is_foreign()) return &node;
  const std::array object_methods{"clone",    "equals", "finalize",  "getClass", "hashCode",
                                  "toString", "notify", "notifyAll", "wait"};
  if (!root->is_object() || std::ranges::count(object_methods, member) != 0) return root;
  const auto& lineage = hierarchy_.lineage(node);
  const auto is_other = [&](const ClassNode* one) { return one->is_foreign() && one != root; };
  return std::ranges::count_if(lineage, is_other) == 1 ? *std::ranges::find_if(lineage, is_other) : &node;
}

Address Links::import(Address row, std::string name, std::string mangled) {
  const auto [known, is_new] = imports_.try_emplace(mangled, row);
  if (is_new) {
    facts_.symbols.push_back({.address = row,
                              .name = std::move(name),
                              .mangled = std::move(mangled),
                              .kind = SymbolKind::import,
                              .source = NameSource::import_table});
  }
  return known->second;
}

// A few among all the implementations of Runnable or Iterator would mislead.
void Links::add_candidates(MethodLink& link, const Overriders& overriders, Address row, bool is_abstract) {
  const size_t count = overriders.methods.size();
  const size_t listed = count <= most_candidates ? count : link.owner->is_foreign() ? 0 : most_candidates;
  for (size_t number = 0; number < count; ++number) {
    const Address entry = overriders.methods[number]->entry;
    if (number < listed) link.candidates.push_back(entry);
    // By this it is known to have callers that are not listed.
    if (number >= listed && unlisted_.insert(entry).second)
      facts_.pointers.push_back({row, entry, ReferenceKind::pointer, Confidence::inferred});
  }
  link.has_others = listed < count || !overriders.is_complete || (is_abstract && count == 0);
}

const MethodLink& Links::method(const Dex& dex, uint32_t index) {
  const Address row = dex.row_range(DexFile::methods, index).start;
  std::optional<MethodLink>& known = slot(known_[dex.number()].methods, index);
  if (known) return *known;
  MethodId id = dex.method(index);
  const ClassNode& named = hierarchy_.named(id.owner);
  const uint64_t signature = hierarchy_.signature(dex, id);
  const MethodNode* found = hierarchy_.find_method(named, signature);
  const bool is_constructor = id.name == "<init>";
  MethodLink link{.is_reflective = is_reflective(id)};
  if (found != nullptr && (!is_constructor || found->owner == &named)) {
    link.address = found->entry;
    link.owner = found->owner;
  } else {
    link.owner = is_constructor ? &named : foreign_owner(named, id.name);
    id.owner = link.owner->type;
    link.address = import(row, dex.name_of(id), dex.descriptor_of(id));
  }
  if (!is_constructor && (found == nullptr || found->is_virtual())) {
    add_candidates(link, hierarchy_.overriders(named, signature), row,
                   found != nullptr && found->access.has(Access::is_abstract));
  }
  return known.emplace(std::move(link));
}

const FieldNode& Links::field(const Dex& dex, uint32_t index) {
  const Address row = dex.row_range(DexFile::fields, index).start;
  std::optional<FieldNode>& known = slot(known_[dex.number()].fields, index);
  if (known) return *known;
  FieldId id = dex.field(index);
  const ClassNode& named = hierarchy_.named(id.owner);
  if (const FieldNode* found = hierarchy_.find_field(named, hierarchy_.signature(id))) return known.emplace(*found);
  const ClassNode& owner = *foreign_owner(named, id.name);
  id.owner = owner.type;
  return known.emplace(import(row, name_of(id), descriptor_of(id)), &owner);
}

const TypeLink& Links::type(const Dex& dex, uint32_t index) {
  const Address row = dex.row_range(DexFile::types, index).start;
  std::optional<TypeLink>& known = slot(known_[dex.number()].types, index);
  if (known) return *known;
  std::string_view type = dex.type(index);
  type.remove_prefix(std::min(type.find_first_not_of('['), type.size()));
  const ClassNode& node = hierarchy_.named(type);
  if (!is_object(type)) return known.emplace(std::nullopt, &node);
  return known.emplace(node.is_foreign() ? import(row, type_name(type), decoded(type)) : node.definition->row.start,
                       &node);
}

std::optional<Address> Links::string(const Dex& dex, uint32_t index) {
  if (dex.string(index, 1).empty()) return std::nullopt;
  const Address address = dex.string_address(index);
  std::vector<bool>& is_known = known_[dex.number()].strings;
  if (is_known.size() <= index) is_known.resize(index + size_t{1});
  if (!is_known[index]) strings_.emplace_back(address, &dex, index);
  is_known[index] = true;
  return address;
}

std::optional<Address> Links::resource(int64_t number) const {
  const Address address{static_cast<uint32_t>(number)};
  return app_.dex_at(address) == nullptr && app_.resource_name(number) ? std::optional(address) : std::nullopt;
}

void Links::finish() {
  std::ranges::stable_sort(strings_, {}, [](const auto& string) { return std::get<Address>(string); });
  Address end;
  size_t overlaps = 0;
  for (const auto& [address, dex, index] : strings_) {
    if (address < end) {
      overlaps += facts_.strings.back().range.start != address ? 1 : 0;
      continue;
    }
    const std::string_view text = dex->string(index, SIZE_MAX);
    end = address + text.size();
    facts_.strings.push_back({{address, end}, Encoding::utf8, decoded(text)});
  }
  if (overlaps != 0)
    facts_.string_gaps.push_back(counted(overlaps, "string") + " inside another, and not listed apart");

  for (android::NamedResource& resource : app_.app().resources()) {
    const Address address{resource.id};
    if (app_.dex_at(address) != nullptr) continue;
    facts_.symbols.push_back(
        {.address = address, .size = 1, .name = std::move(resource.name), .kind = SymbolKind::data});
    if (resource.text && !resource.text->empty())
      facts_.strings.push_back({{address, address + 1}, Encoding::utf8, std::move(*resource.text)});
  }
}

}  // namespace rea::dalvik
