#pragma once

#include <mutex>

#include "javascript/lines.h"
#include "javascript/source_map.h"

namespace rea::javascript {

// The files of a program, and what is worked out of each when it is first wanted. Threads may share it.
class Files {
 public:
  // A file whose name holds a hash of its content, as in "index-B7x_k2Qa.js".
  struct Hashed {
    const SourceFile* file;
    std::string_view hash;
  };

  explicit Files(Bytes bytes) : sources_(bytes), derived_(sources_.files().size()) {}

  const Sources& sources() const { return sources_; }
  const Lines& lines(const SourceFile& file) const;
  // Null if it has none.
  const SourceMap* map(const SourceFile& file) const;
  // Where its number literals start, in order.
  const std::vector<uint32_t>& numbers(const SourceFile& file) const;
  // Where it first spells a private name, such as `#a`.
  Address first_use(const SourceFile& file, std::string_view private_name) const;
  // The one script that `text` is the path of, or the hash in the name of.
  std::optional<Hashed> hashed_script(std::string_view text) const;

 private:
  template <class Value>
  class Once {
   public:
    const Value& get(const auto& make) const {
      std::call_once(flag_, [&] { value_.emplace(make()); });
      return *value_;
    }

   private:
    mutable std::once_flag flag_;
    mutable std::optional<Value> value_;
  };
  struct Derived {
    Once<Lines> lines;
    Once<std::unique_ptr<SourceMap>> map;
    Once<std::vector<uint32_t>> numbers;
    Once<std::map<std::string_view, size_t>> private_names;
  };

  const Derived& derived(const SourceFile& file) const { return derived_[&file - sources_.files().data()]; }

  Sources sources_;
  std::vector<Derived> derived_;
  Once<std::multimap<std::string_view, Hashed>> hashed_;
};

}  // namespace rea::javascript
