// Compiled XML and resource tables, in both forms. The input is read as each, and as an app that has it for both.

#include "dalvik/android/app.h"
#include "dalvik/android/lines.h"
#include "dalvik/android/resources.h"
#include "dalvik/android/xml.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea::dalvik;
  const rea::Bytes file(data, size);
  const auto drop = [](std::string_view) {};
  android::Gaps gaps;
  if (android::is_compiled_xml(file)) rea::native::attempt(gaps, [&] { android::xml_lines(file, drop); });
  if (android::is_resource_table(file)) rea::native::attempt(gaps, [&] { android::table_lines(file, drop); });

  const std::array files{AppFile{"manifest", FileRole::manifest, file}, AppFile{"table", FileRole::resources, file}};
  const android::App app(files);
  app.components();
  for (const android::NamedResource& resource : app.resources()) app.resource_text(resource.id);
  return 0;
}
