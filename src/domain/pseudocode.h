#pragma once

// What a provider's decompiler gives, in terms that no provider owns.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "domain/code_index.h"

namespace rea {

struct SourceLine {
  std::string text;                // indented, and with nothing that could end a line or steer a terminal
  std::vector<Address> addresses;  // of the instructions behind it, in order
};

struct SourceVariable {
  std::string key;  // its automatic name
  std::string name;
  std::string type;
};

struct Pseudocode {
  std::vector<SourceLine> lines;
  std::vector<Reference> resolved_calls;  // indirect in the machine code
  std::vector<std::string> limitations;   // why it may not behave as the bytes do
  std::vector<std::string> assumptions;   // what was inferred, and could be wrong without any sign of it
  std::optional<std::string> failure;     // why there are no lines
  std::vector<SourceVariable> variables;
  std::map<std::string, std::string> unapplied;  // why an analyst's note on a variable had no effect, by its key
};

// Threads may share it, and no result depends on the order of the calls or on the number of jobs.
class PseudocodeSource {
 public:
  virtual ~PseudocodeSource() = default;

  virtual Pseudocode pseudocode(const CodeIndex::Function& function, unsigned jobs) const = 0;
  // One C file: a function with all that it needs or, for null, the whole program.
  virtual std::string compilable(const CodeIndex::Function* function, unsigned jobs,
                                 const Progress& progress) const = 0;
  // Whether `resolved_calls` is ever filled.
  virtual bool resolves_calls() const { return true; }
};

// One line that starts "// LABEL: ", which nothing in `sentence` can end or prolong.
std::string comment_line(std::string_view label, std::string_view sentence);

// Plain C of a function or, for null, of all but the stubs. Limitations are comments above their function.
std::string pseudocode_text(const PseudocodeSource& source, const CodeIndex& index, const CodeIndex::Function* function,
                            bool with_addresses, unsigned jobs, const Progress& progress);

}  // namespace rea
