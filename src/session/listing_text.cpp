#include "session/listing_text.h"

#include "base/reflect.h"
#include "base/text.h"

namespace rea {
namespace {

// Most members are plain files, with the default in most fields.
std::string line_of(const MemberFacts& member) {
  JsonObject fields;
  for_each_member<MemberFacts>([&]<class Field, class Owner>(const char* name, Field Owner::* pointer) {
    if constexpr (MaybeEmpty<Field>) {
      if (member.*pointer) fields.emplace(name, to_json(member.*pointer));
    } else if (member.*pointer != Field()) {
      fields.emplace(name, to_json(member.*pointer));
    }
  });
  return json_text(std::move(fields));
}

}  // namespace

std::string listing_text(const Listing& listing) {
  std::string text =
      json_text(to_json(Listing{listing.whole, {}, listing.needs_unpacker, listing.scripts, listing.apps}));
  for (const MemberFacts& member : listing.members) text.append("\n").append(line_of(member));
  return text;
}

Listing parse_listing(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  auto listing = from_json<Listing>(parse_json(lines.front(), "a listing"));
  listing.members.reserve(lines.size() - 1);
  for (const std::string_view line : std::span(lines).subspan(1))
    listing.members.push_back(from_json<MemberFacts>(parse_json(line, "a member of a listing")));
  return listing;
}

}  // namespace rea
