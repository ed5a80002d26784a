#include "driver.h"
#include "javascript/sources.h"
#include "providers/builtin/programs.h"

// A script alone, or the files of an application with a form feed after each.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  using enum javascript::FileRole;
  static constexpr std::array files{std::pair{"main.js", script}, std::pair{"main.js.map", source_map},
                                    std::pair{"index.html", page}, std::pair{"package.json", json},
                                    std::pair{"preload.ts", script}};
  std::string_view rest = as_text({data, size});
  std::string pack(javascript::pack_magic);
  // A pack is rea's own, and never comes from a target.
  if (rest.starts_with(pack)) return -1;
  for (const auto& [name, role] : files) {
    const size_t end = rest.find('\f');
    if (end == std::string_view::npos) break;
    pack += javascript::packed(name, role, as_bytes(rest.substr(0, end)), "");
    rest.remove_prefix(end + 1);
  }
  fuzz::exercise(open_javascript, as_bytes(rest.size() == size ? rest : pack));
  return 0;
}
