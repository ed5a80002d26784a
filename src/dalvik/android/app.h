#pragma once

// What an app's manifests and resource tables say, for the program that is its code.

#include <memory>
#include <optional>
#include <span>

#include "dalvik/pack.h"

namespace rea::dalvik::android {

struct NamedResource {
  uint32_t id = 0;
  std::string name;                 // "R.string.title"
  std::optional<std::string> text;  // of a string, or a line for each string of an array or a plural
};

struct DeclaredClass {
  std::string class_name;  // "com.example.Main"
  std::string kind;        // application, activity, service, receiver or provider
};

// Reads the files when they are first needed, from any thread. Damage is a gap, never an exception. A value is that of
// the default configuration, or else of the first.
class App {
 public:
  // The bytes and names of the files must outlive it.
  explicit App(std::span<const AppFile> files);
  ~App();

  std::optional<std::string> resource_name(uint32_t id) const;
  std::optional<std::string> resource_text(uint32_t id) const;
  std::vector<NamedResource> resources() const;
  // The classes that the system starts.
  std::vector<DeclaredClass> components() const;
  std::vector<std::string> gaps() const;

 private:
  struct State;
  const State& read() const;

  std::unique_ptr<State> state_;
};

struct PackageName {
  std::string package;
  std::string split;  // empty for the base
};

// From a manifest in either form. Nothing if it is not one.
std::optional<PackageName> package_of(Bytes manifest);

}  // namespace rea::dalvik::android
