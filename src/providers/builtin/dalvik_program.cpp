#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "bytecode/program.h"
#include "dalvik/analysis.h"
#include "dalvik/lift.h"
#include "dalvik/listing.h"
#include "dalvik/spelling.h"
#include "providers/builtin/programs.h"

namespace rea {
namespace {

using dalvik::Access;
using dalvik::Dex;
using dalvik::MethodView;

// D8 and R8 leave a string such as ~~R8{"min-api":21,"version":"8.2.42"}, which sorts near the end.
std::optional<std::string> compiler_of(const Dex& dex) {
  constexpr std::string_view key = R"("version":")";
  for (uint32_t index = dex.count(Dex::strings); index-- > 0;) {
    std::string_view text;
    if (dalvik::fault_in([&] { text = dex.string(index); }) || text < "~~") break;
    if (!text.starts_with("~~") || text.find('{') != 4 || !text.contains(key)) continue;
    const std::string_view version = text.substr(text.find(key) + key.size(), 40);
    return dalvik::decoded(fmt::format("{} {}", text.substr(2, 2), version.substr(0, version.find('"'))));
  }
  return std::nullopt;
}

std::string_view name_or_nothing(const MethodView& method) {
  std::string_view name;
  dalvik::fault_in([&] { name = method.id().name; });
  return name;
}

class DalvikProgram final : public bytecode::BytecodeProgram, public ShapeSource {
 public:
  DalvikProgram(Bytes file, DecompilerOpener decompiler)
      : file_(file), app_(file), other_decompiler_(std::move(decompiler)) {}

  Overview overview() const override {
    Overview overview{.format = "dex", .kind = app_.is_alone() ? "classes" : "app", .architecture = "dalvik"};
    if (!app_.is_alone()) overview.synthetic_layout = "an address is its DEX file's plus an offset, or a resource's id";
    for (const Region& region : regions()) {
      overview.size += region.bytes.size();
      overview.layout.push_back({region.name, region.range.start, region.range.size(), "r-x"});
    }
    if (!regions().empty()) overview.image_base = regions().front().range.start;
    std::set<std::string> tools;
    for (const Dex& dex : app_.dexes()) {
      tools.insert(fmt::format("DEX {:03}", dex.version()));
      if (const auto compiler = compiler_of(dex)) tools.insert(*compiler);
    }
    overview.toolchain.emplace(tools.begin(), tools.end());
    add_entry_points(overview);
    return overview;
  }

  std::vector<std::string> load_gaps() const override {
    std::vector<std::string> gaps = app_.gaps();
    std::ranges::move(app_.app().gaps(), std::back_inserter(gaps));
    return gaps;
  }

  const std::vector<Region>& regions() const override { return app_.regions(); }
  Bytes file() const override { return file_; }

  bool loader_calls(Address function) const override {
    const std::optional<MethodView> method = app_.method_at(function);
    return method && name_or_nothing(*method) == "<clinit>";
  }

  CodeFacts analyze(const Annotations& /*annotations*/, unsigned /*jobs*/, const Progress& progress) const override {
    return dalvik::analyze(app_, progress);
  }

  FunctionBody body(const FunctionFacts& function) const override {
    return dalvik::list_method(app_, method_at(function.entry));
  }

  std::string instruction_text(Address function, Address instruction) const override {
    return dalvik::text_at(app_, method_at(function), instruction);
  }

  std::vector<ConstantUse> uses_of_constant(const FunctionFacts& function, uint64_t value) const override {
    return dalvik::uses_of_number(app_, method_at(function.entry), value);
  }

  FunctionShape shape(const CodeIndex& index, const CodeIndex::Function& function) const override {
    return dalvik::shape_of(app_, index, function);
  }

  Observed<std::vector<TypeFacts>> types() const override {
    std::vector<TypeFacts> types;
    for (const Dex& dex : app_.dexes()) {
      for (const dalvik::DefinedClass& one : dex.definitions().classes) {
        types.push_back({dalvik::type_name(one.type), one.access.has(Access::is_interface) ? "interface"
                                                      : one.access.has(Access::is_enum)    ? "enum"
                                                                                           : "class"});
      }
    }
    return types;
  }

  bytecode::Method lift(Address entry) const override { return dalvik::lift(app_, method_at(entry), nullptr); }

  std::unique_ptr<PseudocodeSource> open_decompiler(const CodeIndex& index, const Annotations& annotations,
                                                    std::span<const std::string> /*without_rules*/) const override {
    if (other_decompiler_) return other_decompiler_(*this, index);
    return bytecode::open_pseudocode(
        [this, &index](Address entry) { return dalvik::lift(app_, method_at(entry), &index); }, annotations);
  }

 private:
  MethodView method_at(Address entry) const {
    if (const auto method = app_.method_at(entry)) return *method;
    throw Error(ErrorCode::not_found, "no method starts at " + hex(entry));
  }

  void add_entry_points(Overview& overview) const {
    constexpr size_t most_listed = 12;
    constexpr std::array<std::string_view, 5> starts{"attachBaseContext", "onCreate", "onStartCommand", "onBind",
                                                     "onReceive"};
    const auto components = dalvik::component_types(app_);
    for (const Dex& dex : app_.dexes()) {
      for (const dalvik::DefinedMethod& defined : dex.definitions().methods) {
        const MethodView method{dex, defined};
        const auto component = components.find(method.owner().type);
        const bool is_static = defined.access.has(Access::is_static);
        if (defined.instructions.size() == 0 || (is_static ? !app_.is_alone() : component == components.end()))
          continue;
        const std::string_view name = name_or_nothing(method);
        if (is_static ? name != "main" : std::ranges::count(starts, name) == 0) continue;
        if (overview.entry_points.size() == most_listed) {
          overview.more_entry_points = overview.more_entry_points.value_or(0) + 1;
        } else {
          overview.entry_points.push_back(
              {defined.entry, fmt::format("{}{}.{}", is_static ? "" : component->second + ' ',
                                          dalvik::short_type_name(method.owner().type), name)});
        }
      }
    }
  }

  Bytes file_;
  dalvik::AppCode app_;
  DecompilerOpener other_decompiler_;
};

}  // namespace

std::unique_ptr<Program> open_dalvik(const ProgramInput& input) { return open_dalvik_with(input, nullptr); }

std::unique_ptr<Program> open_dalvik_with(const ProgramInput& input, DecompilerOpener decompiler) {
  return std::make_unique<DalvikProgram>(input.file, std::move(decompiler));
}

}  // namespace rea
