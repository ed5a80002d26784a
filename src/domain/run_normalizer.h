#pragma once

#include "domain/capture.h"
#include "domain/patterns.h"

namespace rea {

BOOST_DEFINE_ENUM_CLASS(RunVariable, paths, times)

struct Normalization {
  std::vector<RunVariable> variables;
  std::vector<std::string> ignored;  // regular expressions

  bool is_empty() const { return variables.empty() && ignored.empty(); }
};

// Takes out of a line what two runs of one program would not share. It goes by what is known of this very run, so a
// path or a time that is data stays.
class RunNormalizer {
 public:
  RunNormalizer(const RawCapture& run, const Normalization& rules);

  // Adds the name of each rule that changed it to `used`.
  std::string normalized(std::string_view line, std::set<std::string>* used = nullptr) const;

 private:
  std::string without_paths(std::string line) const;
  std::string without_times(std::string line) const;
  bool is_clock_reading(std::string_view text) const;

  const Normalization& rules_;
  std::string program_, name_, folder_;
  uint64_t earliest_, latest_;
  std::vector<std::pair<std::string, std::string_view>> dates_;  // each with its format
  std::vector<BytePattern> ignored_;
};

}  // namespace rea
