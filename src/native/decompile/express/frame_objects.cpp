#include "native/decompile/express/frame_objects.h"

#include <fmt/core.h>

#include <algorithm>

namespace rea::native::decompile {

using namespace ssa;

namespace {

constexpr uint64_t largest_local = 1 << 24;

struct Spot {
  Value symbol = nullptr;
  int64_t end = 0;  // of the widest access
  unsigned reads = 0;
  unsigned writes = 0;
  bool is_taken = false;
  bool is_indexed = false;
  Value flows_into = nullptr;
};

std::string automatic_name(int64_t offset) {
  return fmt::format("{}_{:x}", offset < 0 ? "local" : "arg", std::abs(offset));
}

std::optional<int64_t> offset_named(std::string_view name) {
  const auto distance = static_cast<int32_t>(parse_unsigned(name.substr(name.find('_') + 1), 16).value_or(0));
  for (const int64_t offset : {-int64_t{distance}, int64_t{distance}}) {
    if (automatic_name(offset) == name) return offset;
  }
  return std::nullopt;
}

class Divider {
 public:
  Divider(const Subject& subject, const Draft& draft, const TraitTable& traits, Typing& typing, c::TypeTable& types)
      : frame_(draft.frame), traits_(traits), typing_(typing), types_(types) {
    for (Value node : live_nodes(draft.graph)) {
      for (size_t place = 0; place < node->in.size(); ++place) {
        if (node->in[place]->is(Op::frame)) note_use(node, place);
      }
    }
    for (DeclaredLocal& local : subject.declared.locals_of(draft.function->entry)) {
      local.offset -= static_cast<int64_t>(subject.abi.home_area);
      if (local.type->size != 0 && local.type->size < largest_local) declared_.emplace(local.offset, std::move(local));
    }
    for (const auto& [key, given] : subject.declared.variables_of(draft.function->entry)) {
      const std::optional<int64_t> offset = offset_named(key);
      if (offset && given.type != nullptr && given.type->size != 0) add_given(*offset, given.type);
    }
  }

  std::vector<c::Variable> divide() && {
    for (const c::UnnamedArguments& area : frame_.unnamed_arguments) {
      add_spot(area.offset).is_taken = true;
      end_ = std::max(end_, area.offset + static_cast<int64_t>(area.count * area.stride));
    }
    if (spots_.empty()) return {};
    end_ = std::max({end_, frame_.end, spots_.rbegin()->second.end, spots_.rbegin()->first + 1});
    taken_to_ = std::min(frame_.start, spots_.begin()->first);
    for (auto spot = spots_.begin(); spot != spots_.end();)
      spot = add_declared(spot) ? spots_.lower_bound(taken_to_) : add_object(spot);
    pad_to(end_);
    return std::move(objects_);
  }

 private:
  using Spots = std::map<int64_t, Spot>;

  // A local cannot run on past the return address.
  void add_given(int64_t offset, c::Type type) {
    if (type->size >= largest_local || (offset < 0 && offset + static_cast<int64_t>(type->size) > 0)) return;
    DeclaredLocal& local = declared_[offset];
    local = {local.name, type, offset};
  }

  Spot& add_spot(int64_t offset) { return spots_.try_emplace(offset, Spot{.end = offset}).first->second; }

  void note_use(Value user, size_t place) {
    Value symbol = user->in[place];
    Spot& spot = add_spot(symbol->signed_immediate());
    spot.symbol = symbol;
    if (place == 0 && (user->is(Op::load) || user->is(Op::store))) {
      ++(user->is(Op::load) ? spot.reads : spot.writes);
      spot.end = std::max(spot.end, symbol->signed_immediate() + (user->is(Op::load) ? user : user->in[1])->width / 8);
      return;
    }
    spot.is_taken = true;
    spot.is_indexed |= user->is(Op::add) || user->is(Op::phi);
    if (user->is(Op::phi) || user->is(Op::add)) spot.flows_into = user;
  }

  void add(const std::string& name, c::Type type, int64_t offset) {
    pad_to(offset);
    const std::string key = automatic_name(offset);
    objects_.push_back({name.empty() ? key : name, type, c::Storage::frame, offset, false, key});
    taken_to_ = offset + static_cast<int64_t>(type->size);
  }

  void pad_to(int64_t offset) {
    if (taken_to_ >= offset) return;
    objects_.push_back({fmt::format("gap_{:x}", std::abs(taken_to_)) + (taken_to_ < 0 ? "" : "_"),
                        bytes(offset - taken_to_), c::Storage::frame, taken_to_});
    taken_to_ = offset;
  }

  c::Type bytes(int64_t count) { return types_.array_of(c::integer_type(1, true), count); }

  bool add_declared(Spots::iterator spot) {
    const auto after = declared_.upper_bound(spot->first);
    if (after == declared_.begin()) return false;
    const DeclaredLocal& local = std::prev(after)->second;
    if (local.offset < taken_to_ || local.offset + static_cast<int64_t>(local.type->size) <= spot->first ||
        local.type->size == 10)
      return false;
    add(local.name, local.type, local.offset);
    return true;
  }

  Spots::iterator add_object(Spots::iterator first) {
    const int64_t start = first->first;
    const Spot& head = first->second;
    Fields fields;
    int64_t accessed_to = start;
    auto spot = first;
    for (; spot != spots_.end(); ++spot) {
      const Spot& next = spot->second;
      const bool is_variable =
          next.reads != 0 && next.writes != 0 && (!head.is_indexed || next.reads + next.writes > 2);
      const bool is_apart = !head.is_taken || next.is_taken || is_variable || declared_.contains(spot->first) ||
                            (start < 0) != (spot->first < 0);
      if (spot != first && spot->first >= accessed_to && is_apart) break;
      accessed_to = std::max(accessed_to, next.end);
      for (const auto& [key, field] : next.symbol != nullptr ? traits_.of(next.symbol).fields : Fields())
        fields.emplace(std::pair(key.first + spot->first - start, key.second), field);
    }
    int64_t limit = spot == spots_.end() ? end_ : spot->first;
    if (const auto saved = frame_.private_words.upper_bound(start); saved != frame_.private_words.end())
      limit = std::max(accessed_to, std::min(limit, *saved));
    if (const auto declared = declared_.upper_bound(start); declared != declared_.end())
      limit = std::max(accessed_to, std::min(limit, declared->first));
    const c::Type type = type_of(head, fields, limit - start);
    add("", type->size <= static_cast<uint64_t>(limit - start) && type->size != 10 ? type : bytes(limit - start),
        start);
    return spot;
  }

  c::Type type_of(const Spot& head, const Fields& fields, int64_t room) {
    const c::Type expected = head.symbol != nullptr ? traits_.of(head.symbol).expected : nullptr;
    const bool is_expected_record =
        expected != nullptr && expected->target->is(c::TypeKind::record) && !expected->target->members.empty();
    if (is_expected_record && expected->target->size <= static_cast<uint64_t>(room)) return expected->target;
    c::Type element = typing_.element_of(fields);
    if (fields.empty()) {
      const c::Type pointer = head.flows_into != nullptr ? typing_.of(head.flows_into) : expected;
      const bool is_telling = pointer != nullptr && pointer->is(c::TypeKind::pointer) && pointer->target->is_scalar() &&
                              pointer->target->size <= 8;
      element = is_telling ? pointer->target : c::integer_type(1, true);
    }
    if (element == nullptr || (fields.size() > 1 && !head.is_indexed && element->size > 1))
      return typing_.record_of(fields, 0);
    const auto size = static_cast<int64_t>(element->size);
    const bool is_array = head.is_indexed || fields.size() > 1 || (head.is_taken && room >= 2 * size + 16) ||
                          (fields.empty() && size == 1);
    return is_array && room >= size ? types_.array_of(element, room / size) : element;
  }

  const Frame& frame_;
  const TraitTable& traits_;
  Typing& typing_;
  c::TypeTable& types_;
  Spots spots_;
  std::map<int64_t, DeclaredLocal> declared_;
  std::vector<c::Variable> objects_;
  int64_t taken_to_ = 0;
  int64_t end_ = 0;
};

}  // namespace

std::vector<c::Variable> frame_objects(const Subject& subject, const Draft& draft, const TraitTable& traits,
                                       Typing& typing, c::TypeTable& types) {
  return Divider(subject, draft, traits, typing, types).divide();
}

}  // namespace rea::native::decompile
