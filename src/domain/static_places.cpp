#include "domain/static_places.h"

#include "base/error.h"
#include "domain/imports.h"
#include "domain/names.h"

namespace rea {
namespace {

std::optional<StaticFunction> import_named(const CodeModel& model, const std::string& name) {
  try {
    const CodeIndex& index = model.code();
    if (const CodeIndex::Symbol* import = import_at(index, index.destination(resolve(model, name))))
      return StaticFunction{{import->address, std::string(index.text(import->name))}, true};
  } catch (const Error& error) {
    // A function has more names than other places have.
    if (error.code() != ErrorCode::not_found) throw;
  }
  return std::nullopt;
}

StaticFunction function_named(const CodeModel& model, const std::string& name) {
  if (auto import = import_named(model, name)) return std::move(*import);
  const CodeIndex::Function& function = resolve_function(model, name);
  return {place_at(model.index(), function.entry), false, function.is_thumb};
}

}  // namespace

std::string StaticPlace::text() const {
  if (!function) return hex(address);
  if (address == function->address) return function->name;
  // The cold part of a function may lie before its entry.
  return address > function->address ? function->name + '+' + hex(address - function->address)
                                     : function->name + '@' + hex(address);
}

StaticImage find_functions(const CodeModel& model, const std::vector<std::string>& names) {
  const Overview overview = model.program().overview();
  StaticImage image{overview.format, overview.kind, overview.architecture, overview.image_base};
  for (const std::string& name : names) image.functions.push_back(function_named(model, name));
  return image;
}

StaticPlace name_place(const CodeModel& model, Address address) {
  const CodeIndex::Function* function = model.index().function_containing(address);
  return {address, function != nullptr ? std::optional(place_at(model.index(), function->entry)) : std::nullopt};
}

std::vector<StaticPlace> name_places(const CodeModel& model, const std::vector<Address>& addresses) {
  std::vector<StaticPlace> places;
  places.reserve(addresses.size());
  for (const Address address : addresses) places.push_back(name_place(model, address));
  return places;
}

}  // namespace rea
