#include "driver.h"
#include "setup/edit/document.h"

// A client's configuration file, read as JSON and as TOML, with an entry put in and taken out.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rea;
  for (const char* path : {"settings.json", "config.toml"}) {
    fuzz::may_refuse([&] {
      setup::Document document(path, as_text({data, size}));
      document.require_tables({"servers", "rea"});
      document.set({"servers", "rea", "args"}, JsonArray{"mcp"});
      document.set({"servers", "rea"}, JsonObject{{"command", "rea"}});
      document.remove({"servers", "rea"});
      document.remove_if_empty({"servers"});
      document.bytes();
    });
  }
  return 0;
}
