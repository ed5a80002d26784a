#pragma once

// The DEX files of one program, and where they lie. Threads may share it.
//
// A DEX file alone starts at address 0, so that an address is an offset. The files of an app start at multiples of
// 0x10000000. A class, a field and whatever is imported are at their rows in the tables, and a resource is at its id.

#include <deque>
#include <mutex>

#include "dalvik/android/app.h"
#include "dalvik/code.h"
#include "dalvik/constants.h"
#include "dalvik/definitions.h"
#include "domain/program.h"

namespace rea::dalvik {

class Dex : public DexFile {
 public:
  Dex(DexFile file, std::string_view member, size_t number)
      : DexFile(std::move(file)), member_(member), number_(number) {}

  size_t number() const { return number_; }
  // Read when first needed.
  const Definitions& definitions() const;
  // "classes2.dex: SENTENCE"
  std::string about(std::string_view sentence) const;

 private:
  std::string_view member_;
  size_t number_;
  mutable std::once_flag reading_;
  mutable std::optional<Definitions> definitions_;
};

// A method that the program defines.
struct MethodView {
  const Dex& dex;
  const DefinedMethod& method;

  MethodId id() const { return dex.method(method.id); }
  const DefinedClass& owner() const { return dex.definitions().classes[method.owner]; }
  // Empty for an abstract method.
  Code code() const;
};

class AppCode {
 public:
  // Throws for a DEX file alone whose header is unusable.
  explicit AppCode(Bytes program);

  const std::deque<Dex>& dexes() const { return dexes_; }
  const std::vector<Region>& regions() const { return regions_; }
  const std::vector<std::string>& gaps() const { return gaps_; }
  const android::App& app() const { return app_; }
  bool is_alone() const { return files_.size() == 1 && files_[0].name.empty(); }

  const Dex* dex_at(Address address) const;
  std::optional<MethodView> method_at(Address entry) const;
  // If the number is the id of one of the app's resources.
  std::optional<std::string> resource_name(int64_t number) const;

 private:
  void add_member(const AppFile& file, Address base);

  std::vector<AppFile> files_;
  android::App app_;
  std::deque<Dex> dexes_;
  std::vector<Region> regions_;
  std::vector<std::string> gaps_;
};

// What the static field at this address holds before any code runs, if its class says.
std::optional<Constant> initial_constant(const AppCode& app, Address field);

// Whether the instruction loads a number that could be the id of a resource.
bool may_load_resource(const Instruction& instruction);

}  // namespace rea::dalvik
