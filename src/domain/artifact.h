#pragma once

#include "base/error.h"
#include "domain/answer.h"
#include "domain/code_model.h"
#include "domain/members.h"
#include "domain/patterns.h"

namespace rea {

struct ImportedName {
  std::string name;
  std::string library;  // where the file says
};
BOOST_DESCRIBE_STRUCT(ImportedName, (), (name, library))

// What a loader reads of a program to join it to others. Names are as the file spells them, in order.
struct Linkage {
  std::vector<std::string> needs;  // in the loader's order
  std::vector<ImportedName> imports;
  std::vector<std::string> exports;
};
BOOST_DESCRIBE_STRUCT(Linkage, (), (needs, imports, exports))

// What a tool reads of a whole container. Each member is a row of its listing. Threads may share it.
// What is read or opened is not kept, so the caller decides how much is in memory.
class Artifact {
 public:
  struct HeldBytes {
    Bytes bytes;
    std::shared_ptr<const void> owner;
  };

  virtual ~Artifact() = default;

  virtual const Listing& listing() const = 0;
  virtual HeldBytes read(const MemberFacts& member) const = 0;
  virtual std::shared_ptr<const CodeModel> open(const MemberFacts& program, unsigned jobs) const = 0;
  virtual Linkage linkage(const MemberFacts& program) const = 0;
  // From an analyst or a debug file.
  virtual bool has_outside_names(const MemberFacts& program) const = 0;
  // The whole as lines, if it is text, a property list or the like.
  virtual std::optional<std::vector<std::string>> lines(Coverage& coverage) const = 0;

  virtual unsigned jobs() const = 0;
  virtual const Progress& progress() const = 0;
};

// Tells, far sooner than analysis could, that a program has no name or string with some text in it.
class TextSieve {
 public:
  explicit TextSieve(std::string_view text);

  bool may_hold(Bytes file) const;
  bool may_hold(const Artifact& artifact, const MemberFacts& program) const;
  // Empty if it lets every program through.
  const std::string& literal() const { return literal_; }

 private:
  std::string literal_;
  std::optional<BytePattern> pattern_;
};

// Adds the grounds of answers about members to those of one about the whole, which names only a few of their gaps.
class MemberGrounds {
 public:
  explicit MemberGrounds(Grounds& whole) : whole_(whole) {}

  void add(const MemberFacts& member, const Grounds& part);
  void finish();

 private:
  Grounds& whole_;
  uint64_t with_gaps_ = 0;
};

// Not so bare firmware, which may be spelled in hex, and whose handlers rea names.
bool is_stored_as_loaded(const MemberFacts& program);

// The name by which it is imported: as the file spells it, less the underscore that Mach-O adds.
std::string_view linked_name(std::string_view name, std::string_view mangled);

// For an error that concerns one member's content, rather than the call or the machine.
bool is_members_fault(const Error& error);

// What was guessed in reading a member, and what was wrong with it.
void declare_doubts(const MemberFacts& member, Grounds& grounds);

}  // namespace rea
