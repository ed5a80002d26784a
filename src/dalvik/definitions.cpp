#include "dalvik/definitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "dalvik/code.h"
#include "dalvik/constants.h"
#include "dalvik/spelling.h"

namespace rea::dalvik {
namespace {

class DefinitionReader {
 public:
  DefinitionReader(const DexFile& dex, Definitions& found)
      : dex_(dex), found_(found), has_field_(dex.count(DexFile::fields)), has_method_(dex.count(DexFile::methods)) {}

  void read() && {
    found_.initial_values.resize(has_field_.size());
    for (uint32_t index = 0; index < dex_.count(DexFile::classes) && work_ <= most_work_; ++index) {
      try {
        read_class(index);
      } catch (const Error& error) {
        found_.gaps.push_back(fmt::format("class number {} is not read: {}", index, error.message()));
      }
    }
    if (work_ > most_work_) found_.gaps.emplace_back("its classes overlap so much that the rest are not read");
    separate_shared_code();
  }

 private:
  void attempt(const DefinedClass& owner, const auto& step) {
    if (const auto fault = fault_in(step))
      found_.gaps.push_back(fmt::format("{} is not read in full: {}", type_name(owner.type), *fault));
  }

  void read_class(uint32_t index) {
    DefinedClass owner{dex_.class_definition(index), dex_.row_range(DexFile::classes, index)};
    attempt(owner, [&] { dex_.read_members(owner, owner.declared); });
    work_ += owner.declared.fields.size() + owner.declared.methods.size();
    if (owner.static_values != 0) attempt(owner, [&] { find_values(owner); });
    const auto drop_repeats = [&](std::vector<Member>& members, std::vector<bool>& is_defined) {
      return std::erase_if(members, [&](const Member& member) {
        const bool is_repeat = is_defined[member.id];
        is_defined[member.id] = true;
        return is_repeat;
      });
    };
    if (drop_repeats(owner.declared.fields, has_field_) + drop_repeats(owner.declared.methods, has_method_) != 0)
      found_.gaps.push_back(type_name(owner.type) + " defines a member again; only the first is read");
    for (const Member& member : owner.declared.methods) {
      DefinedMethod method{member, dex_.row_range(DexFile::methods, member.id).start};
      method.owner = static_cast<uint32_t>(found_.classes.size());
      if (member.code != 0 && !member.access.has(Access::is_native)) {
        attempt(owner, [&] {
          method.instructions = code_range(dex_, member.code);
          method.entry = method.instructions.start;
        });
      }
      found_.methods.push_back(method);
    }
    found_.classes.push_back(std::move(owner));
  }

  void find_values(const DefinedClass& owner) {
    ByteReader values = dex_.reader(owner.static_values, "encoded_array_item");
    const size_t count = std::min({values.uleb128(), owner.declared.static_fields, owner.declared.fields.size()});
    // A fault leaves the cost of reading to the end of the file.
    work_ += values.remaining();
    for (const Member& field : std::span(owner.declared.fields).first(count)) {
      const auto start = static_cast<uint32_t>(values.offset());
      skip_constant(values);
      found_.initial_values[field.id] = start;
    }
    work_ -= values.remaining();
  }

  // An optimiser stores equal bodies once.
  void separate_shared_code() {
    std::ranges::stable_sort(found_.methods, {}, &DefinedMethod::entry);
    uint64_t size = 0;
    std::optional<Address> previous;
    for (DefinedMethod& method : found_.methods) {
      size += method.instructions.size();
      if (std::exchange(previous, method.entry) != method.entry && size <= most_work_) continue;
      method.entry = dex_.row_range(DexFile::methods, method.id).start;
      if (size > most_work_) method.instructions = {};
    }
    if (size > most_work_) found_.gaps.emplace_back("its methods overlap so much that the rest are not read");
    std::ranges::stable_sort(found_.methods, {}, &DefinedMethod::entry);
    const auto repeats = std::ranges::unique(found_.methods, {}, &DefinedMethod::entry);
    if (!repeats.empty()) found_.gaps.emplace_back("some of its code lies in method_ids, and is not read");
    found_.methods.erase(repeats.begin(), repeats.end());
  }

  const DexFile& dex_;
  Definitions& found_;
  std::vector<bool> has_field_, has_method_;
  const uint64_t most_work_ = 16 * dex_.extent().size();
  uint64_t work_ = 0;
};

}  // namespace

Definitions::Definitions(const DexFile& dex) { DefinitionReader(dex, *this).read(); }

const DefinedMethod* Definitions::method_at(Address entry) const {
  const auto found = std::ranges::lower_bound(methods, entry, {}, &DefinedMethod::entry);
  return found != methods.end() && found->entry == entry ? &*found : nullptr;
}

}  // namespace rea::dalvik
