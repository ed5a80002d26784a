#pragma once

// The static side of a run: which files are meant, where their functions are, and what a place in them is called.

#include "domain/evidence.h"
#include "domain/static_places.h"
#include "providers/frida/frida.h"

namespace rea::frida {

struct StaticFile {
  File file;
  Subject subject;
  std::function<StaticFunction(const std::string& name)> find_function;
  std::function<std::vector<StaticPlace>(const std::vector<Address>&)> name_places;
};

class StaticSide {
 public:
  using Open = std::function<StaticFile(std::string_view path)>;

  StaticSide(Open open, std::string_view target) : open_(std::move(open)), files_{open_(target)} {}

  // "[LIBRARY#]FUNCTION[/ARGUMENTS]"
  void add_hook(std::string_view text);

  const Subject& subject() const { return files_.front().subject; }
  JsonArray library_digests() const;
  Plan plan() const;
  std::string why_unplaced(size_t hook) const;
  // A return address is named by the call before it, which may be the last instruction of its function.
  std::vector<std::string> names_of(const std::vector<Site>& sites, bool are_returns) const;

 private:
  size_t file_at(std::string_view path);

  Open open_;
  std::vector<StaticFile> files_;  // the first is the target
  std::vector<Hook> hooks_;
  std::vector<std::string> near_names_;
};

}  // namespace rea::frida
