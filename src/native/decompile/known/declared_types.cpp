#include "native/decompile/known/declared_types.h"

#include "native/decompile/known/debug_declarations.h"
#include "native/decompile/known/formats.h"
#include "native/decompile/known/library.h"

namespace rea::native {
namespace {

class ImageTypes final : public DeclaredTypes {
 public:
  ImageTypes(const Image& image, DebugFiles debug_files)
      : platform_(platform_of(image)), library_(platform_), debug_(image, debug_files, platform_, library_) {}

  const Prototype* library_function(std::string_view name) const override { return library_.function(name); }
  c::Type library_object(std::string_view name) const override { return library_.object(name); }

  const Prototype* function_at(Address entry) const override {
    const Prototype& prototype = debug_.function_at(entry).prototype;
    return prototype.type != nullptr ? &prototype : nullptr;
  }
  std::vector<DeclaredLocal> locals_of(Address entry) const override { return debug_.function_at(entry).locals; }
  std::optional<DeclaredGlobal> global_containing(Address address) const override {
    return debug_.global_containing(address);
  }

  std::optional<std::vector<c::Type>> format_arguments(std::string_view format, FormatStyle style) const override {
    return format_argument_types(format, style, platform_);
  }

 private:
  Platform platform_;
  mutable Library library_;
  mutable DebugDeclarations debug_;
};

}  // namespace

std::unique_ptr<DeclaredTypes> read_declared_types(const Image& image, DebugFiles debug_files) {
  return std::make_unique<ImageTypes>(image, debug_files);
}

}  // namespace rea::native
