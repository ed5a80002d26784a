#pragma once

// The members that a name alone does not tell apart, as far as this assembly defines them or refers to them.

#include <set>

#include "dotnet/metadata/names.h"

namespace rea::dotnet {

class Namesakes {
 public:
  explicit Namesakes(const Assembly& assembly);

  // Whether the name means another member in some type that derives from its owner.
  bool is_hidden(const Member& member) const { return hidden_.contains({member.owner.token, member.name}); }
  // For each parameter, whether an overload with as many has another type there.
  std::vector<bool> deciding_parameters(const Member& method) const;

 private:
  using Name = std::pair<Token, std::string_view>;

  void note_hidden(const Name& name, Token member);

  const Assembly& assembly_;
  std::map<Name, std::vector<Token>> members_;
  std::set<Name> hidden_;
};

}  // namespace rea::dotnet
