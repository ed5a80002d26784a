#include "native/decompile/known/declared_types.h"

#include "native/decompile/known/formats.h"
#include "native/decompile/known/library.h"

namespace rea::native {
namespace {

class ImageTypes final : public DeclaredTypes {
 public:
  explicit ImageTypes(const Image& image) : platform_(platform_of(image)), library_(platform_) {}

  const Prototype* library_function(std::string_view name) const override { return library_.function(name); }
  c::Type library_object(std::string_view name) const override { return library_.object(name); }

  // Debug information is not read yet.
  const Prototype* function_at(Address) const override { return nullptr; }
  std::vector<DeclaredLocal> locals_of(Address) const override { return {}; }
  std::optional<DeclaredGlobal> global_containing(Address) const override { return std::nullopt; }

  std::optional<std::vector<c::Type>> format_arguments(std::string_view format, FormatStyle style) const override {
    return format_argument_types(format, style, platform_);
  }

 private:
  Platform platform_;
  mutable Library library_;
};

}  // namespace

std::unique_ptr<DeclaredTypes> read_declared_types(const Image& image, DebugFiles) {
  return std::make_unique<ImageTypes>(image);
}

}  // namespace rea::native
