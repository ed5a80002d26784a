#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "domain/answer.h"
#include "domain/code_model.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(Facet, pseudocode, assembly, callers, callees, references, strings, cfg)

inline constexpr std::string_view not_requested = "not requested";

struct Availability {
  bool available = true;
  std::optional<std::string> reason;
};
BOOST_DESCRIBE_STRUCT(Availability, (), (available, reason))

struct PseudocodeLine {
  std::string text;
  std::optional<std::vector<Address>> addresses;  // of the instructions behind it, if they were asked for
};
BOOST_DESCRIBE_STRUCT(PseudocodeLine, (), (text, addresses))

struct AssemblyLine {
  Address address;
  std::string text;
  std::optional<std::string> note;  // the names and strings that it refers to
};
BOOST_DESCRIBE_STRUCT(AssemblyLine, (), (address, text, note))

// The function at the other end, and the first of the instructions that link the two.
struct Neighbour : Place {
  Address at;
  std::optional<uint64_t> count;      // left out for one
  std::optional<ReferenceKind> kind;  // left out for a call
  std::optional<Confidence> confidence;
  std::optional<std::string> member;  // in source code, with the line of a caller's call, or of a callee's start
  std::optional<uint64_t> line;
  std::optional<std::string> channel;
  std::optional<std::string> runtime_evidence_id;  // of the run in which the call was seen
};
BOOST_DESCRIBE_STRUCT(Neighbour, (Place), (at, count, kind, confidence, member, line, channel, runtime_evidence_id))

struct DataReference {
  Address address;
  ReferenceKind kind = ReferenceKind::read;
  Address at;
  std::optional<std::string> name;
  std::optional<uint64_t> count;
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(DataReference, (), (address, kind, at, name, count, confidence))

struct UsedString {
  Address address;
  std::string value;
  std::optional<Address> via;  // the slot, where the function refers only to a table that holds it
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(UsedString, (), (address, value, via, confidence))

struct GraphBlock {
  Address start;
  Address end;
  std::vector<Address> successors;
};
BOOST_DESCRIBE_STRUCT(GraphBlock, (), (start, end, successors))

struct FunctionSummary : Place {
  uint64_t size = 0;
  FunctionOrigin origin = FunctionOrigin::symbol;
  std::optional<std::string> member;
  std::optional<uint64_t> line, column;
  std::optional<std::string> original;
  std::optional<NameSource> name_source;  // where the name is not the file's own
  std::optional<std::string> analyst_comment;
  // What running the pseudocode beside the bytes showed, and the record of that.
  std::optional<std::string> pseudocode_check, pseudocode_check_id;
  std::optional<bool> no_return;
  std::optional<std::string> library;
  std::optional<std::vector<std::string>> aliases;
  std::optional<std::vector<Address>> address_taken;  // the first few places
  std::optional<Confidence> confidence;
};
BOOST_DESCRIBE_STRUCT(FunctionSummary, (Place),
                      (size, origin, member, line, column, original, name_source, analyst_comment, pseudocode_check,
                       pseudocode_check_id, no_return, library, aliases, address_taken, confidence))

struct Dossier {
  FunctionSummary function;
  Observed<std::vector<PseudocodeLine>> pseudocode;
  Observed<std::vector<AssemblyLine>> assembly;
  Observed<std::vector<Neighbour>> callers;
  Observed<std::vector<Neighbour>> callees;
  Observed<std::vector<UsedString>> strings;
  Observed<std::vector<DataReference>> references;  // to anything but strings, other than by calling it
  Observed<std::vector<GraphBlock>> cfg;
  std::map<Facet, Availability> facet_availability;
};
BOOST_DESCRIBE_STRUCT(Dossier, (),
                      (function, pseudocode, assembly, callers, callees, strings, references, cfg, facet_availability))

struct DossierQuery {
  std::optional<std::vector<Facet>> facets;  // none means all of them
  uint64_t max_instructions = 100'000;
  bool addresses = false;
};

Answer<Dossier> make_dossier(const CodeModel& model, const CodeIndex::Function& function, const DossierQuery& query);
// Of a P/Invoke or a JNI method, which has callers and no code. Nothing for any other address.
std::optional<Answer<Dossier>> native_call_dossier(const CodeModel& model, Address address);

}  // namespace rea
