#include "dotnet/details.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/members.h"
#include "dotnet/bundle.h"
#include "dotnet/metadata/attributes.h"
#include "native/load/load.h"

namespace rea::dotnet {
namespace {

// It is four columns, from `first` on.
std::string version_of(const Tables& tables, Column first, uint32_t row) {
  const auto part = [&](int number) {
    return tables.number({first.table, static_cast<uint8_t>(first.number + number)}, row);
  };
  return fmt::format("{}.{}.{}.{}", part(0), part(1), part(2), part(3));
}

template <class Row>
void add_rows(const Tables& tables, Table table, std::optional<std::vector<Row>>& rows, Gaps& gaps, const auto& read) {
  for (uint32_t row = 1; row <= tables.count(table); ++row) {
    if (!rows) rows.emplace();
    attempt(gaps, [&] { rows->push_back(read(row)); });
  }
}

void add_identity(const Assembly& assembly, ProgramDetails& details) {
  const Tables& tables = assembly.tables;
  DotnetBuild& build = *details.dotnet;
  if (tables.count(Table::assembly) == 0) return;
  build.version = version_of(tables, column::assembly_version, 1);
  for (Attribute& attribute : attributes_of(assembly, {Table::assembly, 1})) {
    if (attribute.name == "TargetFramework" && !attribute.strings.empty())
      build.framework = identifier(as_text(clipped(attribute.strings.front(), 0, 200)));
    if (!details.dotnet_attributes) details.dotnet_attributes.emplace();
    details.dotnet_attributes->push_back(shortened(attribute.text, 160));
  }
  build.assembly = identifier(tables.text(column::assembly_name, 1));
}

bool is_native_aot(const native::Image& image) {
  constexpr std::string_view debug_header = "DotNetRuntimeDebugHeader";
  if (image.section_named("__managedcode") != nullptr || image.section_named(".managed") != nullptr) return true;
  if (native::from_first_match(image.file, debug_header).empty()) return false;
  return std::ranges::count(native::read_names(image, {}).symbols, debug_header, &SymbolFacts::name) != 0;
}

// The application's own assembly is named as its runtime configuration is.
std::optional<std::string> main_member(std::span<const BundledFile> files) {
  constexpr std::string_view ending = ".runtimeconfig.json";
  const auto settings =
      std::ranges::find_if(files, [&](const BundledFile& file) { return file.path.ends_with(ending); });
  if (settings == files.end()) return std::nullopt;
  const std::string path = std::string(settings->path.substr(0, settings->path.size() - ending.size())) + ".dll";
  return std::ranges::count(files, path, &BundledFile::path) != 0 ? std::optional(encoded_name(path)) : std::nullopt;
}

}  // namespace

void add_details(const Assembly& assembly, ProgramDetails& details) {
  const Tables& tables = assembly.tables;
  DotnetBuild& build = details.dotnet.emplace();
  build = {.form = assembly.is_ready_to_run() ? "ready-to-run"
                   : assembly.is_mixed()      ? "mixed-mode"
                                              : "il",
           .runtime = identifier(tables.version()),
           .types = tables.count(Table::type_def),
           .methods = tables.count(Table::method)};
  if (const uint32_t count = tables.count(Table::exported_type)) build.forwarded_types = count;
  if (assembly.is_ready_to_run())
    details.limitations.emplace_back(
        "its IL is read, and not the machine code that was compiled from it and may run instead");
  attempt(details.gaps, [&] { add_identity(assembly, details); });
  attempt(details.gaps, [&] {
    if (const Token entry = assembly.entry_point())
      build.entry_point = Speller(assembly).definition(read_member(assembly, entry));
  });

  add_rows(tables, Table::assembly_ref, details.dotnet_references, details.gaps, [&](uint32_t row) {
    return DotnetReference{identifier(tables.text(column::reference_name, row)), "assembly",
                           version_of(tables, column::reference_version, row)};
  });
  for (const Column name : {column::module_ref_name, column::file_name}) {
    add_rows(tables, name.table, details.dotnet_references, details.gaps, [&](uint32_t row) {
      return DotnetReference{identifier(tables.text(name, row)), name.table == Table::file ? "file" : "module"};
    });
  }
  add_rows(tables, Table::resource, details.dotnet_resources, details.gaps, [&](uint32_t row) {
    const Resource resource = assembly.resource(row);
    return DotnetResource{encoded_name(resource.name),
                          resource.content ? Observed<uint64_t>(resource.content->size()) : std::nullopt};
  });
}

void add_native_details(const native::Image& image, ProgramDetails& details) {
  if (details.dotnet) return;
  // It is read as native code only because its metadata cannot be, and this says why.
  if (std::ranges::count(image.gaps, native::pe::unread_managed_code) != 0)
    attempt(details.gaps, [&] { const Assembly unreadable(image.file); });
  std::vector<BundledFile> files;
  attempt(details.gaps, [&] { read_bundle(image.file, files); });
  if (!files.empty()) {
    details.dotnet = {.form = "single-file", .bundled_files = files.size(), .main_member = main_member(files)};
    details.limitations.emplace_back("this is only the host: the application is in members, each named as FILE!MEMBER");
  } else if (is_native_aot(image)) {
    details.dotnet = {.form = "native-aot"};
    details.rest_on(Confidence::inferred);
    details.limitations.emplace_back("NativeAOT leaves no IL, so its methods are read as native code");
  }
}

}  // namespace rea::dotnet
