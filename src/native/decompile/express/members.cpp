#include "native/decompile/express/members.h"

#include <algorithm>

namespace rea::native::decompile {
namespace {

class PathFinder {
 public:
  explicit PathFinder(uint64_t size) : size_(size) {}

  // `may_leave` is false for a pointer to a record, which is not taken for an array unless it has an index.
  bool enter_element(c::Type element, int64_t offset, uint64_t scale, bool may_leave) {
    // x87's floats are padded by an amount that the type does not say.
    const auto size = static_cast<int64_t>(element->is(c::TypeKind::floating) && element->size > 8 ? 0 : element->size);
    const bool takes_index = size != 0 && scale != 0 && scale % size == 0;
    int64_t number = size == 0 ? 0 : offset / size - (offset % size < 0 ? 1 : 0);
    if (!may_leave && !takes_index && (size_ != 0 || offset != number * size)) number = 0;
    return enter({nullptr, element, number, takes_index ? scale / size : 0}, offset - number * size,
                 takes_index ? 0 : scale) ||
           (takes_index && enter({nullptr, element}, offset, scale));
  }

  Path path;

 private:
  bool enter(PathStep step, int64_t offset, uint64_t scale) {
    constexpr int most_tries = 200;
    path.steps.push_back(step);
    if (++tries_ < most_tries && offset >= 0 && descend(step.type, offset, scale)) return true;
    path.steps.pop_back();
    return false;
  }

  bool descend(c::Type type, int64_t offset, uint64_t scale) {
    path.type = type;
    if (offset == 0 && scale == 0 &&
        (size_ == 0 ? !type->is(c::TypeKind::function) : type->is_scalar() && type->size == size_))
      return true;
    if (type->is(c::TypeKind::array))
      return (type->size == 0 || static_cast<uint64_t>(offset) < type->size) &&
             enter_element(type->target, offset, scale, true);
    if (!type->is(c::TypeKind::record)) return false;
    auto member = std::ranges::upper_bound(type->members, static_cast<uint64_t>(offset), {}, &c::Member::offset);
    while (member != type->members.begin()) {
      --member;
      const auto inside = static_cast<int64_t>(offset - member->offset);
      const bool holds = static_cast<uint64_t>(inside) < member->type->size ||
                         (member->type->size == 0 && member + 1 == type->members.end());
      if (holds && !member->name.empty() && enter({&*member, member->type}, inside, scale)) return true;
    }
    return false;
  }

  uint64_t size_;
  int tries_ = 0;
};

}  // namespace

std::optional<Path> find_path(c::Type object, int64_t offset, uint64_t scale, uint64_t size) {
  PathFinder finder(size);
  if (!finder.enter_element(object, offset, scale, !object->is(c::TypeKind::record) || offset < 0)) return std::nullopt;
  return std::move(finder.path);
}

}  // namespace rea::native::decompile
