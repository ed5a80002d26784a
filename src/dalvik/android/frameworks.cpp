#include "dalvik/android/frameworks.h"

#include <fmt/core.h>
#include <fnmatch.h>

namespace rea::dalvik::android {
namespace {

using Patterns = std::vector<const char*>;

// One way in which a framework holds code. It is recognised by any file of `signs`.
struct Form {
  std::string_view framework, description;
  Patterns signs, code;
};

constexpr std::string_view react_native = "React Native";

// Of a framework's forms, the first that is recognised counts.
const std::vector<Form>& forms() {
  static const std::vector<Form> all{
      {"Flutter",
       "Dart kernel, of a debug build",
       {"assets/flutter_assets/kernel_blob.bin"},
       {"assets/flutter_assets/kernel_blob.bin"}},
      {"Flutter",
       "Dart compiled to machine code, with its names in a snapshot that rea does not read",
       {"lib/*/libflutter.so", "assets/flutter_assets/*"},
       {"lib/*/libapp.so"}},
      {react_native,
       "JavaScript",
       {"assets/index.android.bundle", "lib/*/libreactnativejni.so", "lib/*/libreactnative.so"},
       {"assets/*.bundle", "assets/*.jsbundle", "assets/*.hbc"}},
      {"Unity",
       "C# compiled to machine code by IL2CPP, with its names in metadata that rea does not read",
       {"lib/*/libil2cpp.so", "assets/bin/Data/Managed/Metadata/global-metadata.dat"},
       {"lib/*/libil2cpp.so", "assets/bin/Data/Managed/Metadata/global-metadata.dat"}},
      {"Unity",
       ".NET assemblies, run by Mono",
       {"assets/bin/Data/Managed/*.dll"},
       {"assets/bin/Data/Managed/Assembly-*.dll"}},
      {"Unity", "unknown", {"lib/*/libunity.so"}, {}},
      {"Xamarin",
       ".NET assemblies, which may be compressed or packed in a store",
       {"lib/*/libmonodroid.so", "assemblies/Mono.Android.dll", "assemblies/assemblies.blob"},
       {"assemblies/*.blob", "lib/*/libassemblies.*.blob.so", "lib/*/libassembly-store.so", "assemblies/*.dll",
        "lib/*/lib_*.dll.so"}},
      {"Capacitor", "a web page and its JavaScript", {"assets/capacitor.config.json"}, {"assets/public/index.html"}},
      {"Cordova", "a web page and its JavaScript", {"assets/www/cordova.js"}, {"assets/www/index.html"}},
  };
  return all;
}

std::vector<const MemberFacts*> matching(std::span<const AppMember> members, const Patterns& patterns) {
  std::vector<const MemberFacts*> found;
  for (const char* pattern : patterns) {
    for (const AppMember& member : members) {
      if (fnmatch(pattern, std::string(member.path).c_str(), 0) == 0) found.push_back(member.facts);
    }
  }
  return found;
}

// The assemblies of the runtime are not the app's own code.
bool is_runtime(const MemberFacts* member) {
  std::string_view name = base_name(member->member);
  if (name.starts_with("lib_")) name.remove_prefix(4);
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(std::array{"System.", "Microsoft.", "Mono.", "Xamarin.", "Java.", "mscorlib."}, starts);
}

std::string form_of_bundle(const Artifact& artifact, std::span<const MemberFacts* const> code) {
  constexpr std::string_view hermes_magic = "\xc6\x1f\xbc\x03\xc1\x03\x19\x1f";
  if (code.empty() || !code.front()->sha256) return "unknown";
  if (code.front()->kind == "text" || code.front()->kind == "javascript") return "JavaScript";
  const Artifact::HeldBytes held = artifact.read(*code.front());
  if (!as_text(held.bytes).starts_with(hermes_magic) || held.bytes.size() < hermes_magic.size() + 4) return "unknown";
  return fmt::format("Hermes bytecode, version {}, which rea does not read",
                     ByteReader(held.bytes, "Hermes bytecode").seek(hermes_magic.size()).u32());
}

}  // namespace

std::vector<Framework> find_frameworks(const Artifact& artifact, std::span<const AppMember> members) {
  constexpr size_t most_listed = 12;
  std::vector<Framework> found;
  for (const Form& form : forms()) {
    if ((!found.empty() && found.back().name == form.framework) || matching(members, form.signs).empty()) continue;
    std::vector<const MemberFacts*> code = matching(members, form.code);
    std::erase_if(code, is_runtime);
    Framework& framework = found.emplace_back(Framework{std::string(form.framework), std::string(form.description)});
    if (form.framework == react_native) framework.form = form_of_bundle(artifact, code);
    if (code.size() > most_listed)
      framework.form += fmt::format(" ({} of {} files are listed)", most_listed, code.size());
    code.resize(std::min(code.size(), most_listed));
    for (const MemberFacts* member : code) framework.code.push_back(member->member);
  }
  return found;
}

}  // namespace rea::dalvik::android
