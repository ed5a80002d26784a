#include "report/document.h"

namespace rea::report {

Span badge(std::string_view word, std::string_view prefix) {
  return {Span::Kind::badge, std::string(prefix).append(word), {}, tone_of(word)};
}

std::vector<Graph> Document::graphs() const {
  std::vector<Graph> found;
  for (const Section& section : sections) {
    for (const Card& card : section.cards) {
      for (const Block& block : card.blocks) {
        if (const auto* graph = std::get_if<Graph>(&block)) found.push_back(*graph);
      }
    }
  }
  return found;
}

}  // namespace rea::report
