#pragma once

// Runs both sides on one case, and decides what that shows.

#include "replay/difference.h"
#include "replay/explorer.h"

namespace rea::replay {

// The user's cases may run for longer, and are taken to be meant.
enum class Origin : uint8_t { given, made };

struct Trial {
  enum class Finding : uint8_t {
    same,
    set_aside,  // the original has no one behaviour here
    doubtful,
    different,
  };

  Finding finding = Finding::same;
  Outcome original;
  std::optional<Outcome> candidate;
  std::optional<Difference> difference;
  std::string why;           // it was set aside, where the original ended normally
  std::vector<Span> blocks;  // that the original ran
};

inline constexpr std::string_view depends_on_junk =
    "the original depends on something that is not set, such as an argument that the signature lacks";

class Judge {
 public:
  // `second_build` gives the candidate compiled in another manner, if there is one.
  Judge(Runner& runner, Side original, Side candidate, c::Type result, std::function<const Side*()> second_build);

  Trial run(const Case& inputs, Origin origin, Explorer* explorer = nullptr);

  Comparer comparer;
  std::set<std::string> limitations;

 private:
  void examine(const Case& inputs, RunOptions options, RunOptions candidate_options, Trial& trial);
  void excuse(const Case& inputs, Trial& trial);

  Runner& runner_;
  const Side original_, candidate_;
  const std::function<const Side*()> second_build_;
  bool has_other_convention_ = false;
};

}  // namespace rea::replay
