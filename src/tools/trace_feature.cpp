#include "domain/feature_trace.h"
#include "session/tool.h"

namespace rea {
namespace {

struct TraceFeature {
  std::string query;
  uint64_t max_functions = 10;

  void declare(Parameters& parameters) {
    parameters.required("query", query, "A few words likely in its strings or names");
    parameters.optional("max_functions", max_functions, "To rank", Bounds{1, 1000});
  }

  Answer<FeatureTrace> run(const CodeModel& model) const { return trace_feature(model, query, max_functions); }
  Answer<FeatureTrace> run(const Artifact& artifact) const { return trace_feature(artifact, query, max_functions); }
};

}  // namespace

Tool trace_feature_tool() {
  return analysis_tool<TraceFeature>(
      {.name = "trace_feature",
       .description = "From a few words to ranked functions and the edges between them, each with its reason.",
       .manual = "Functions are ranked by their own names and by the strings, imports and names that they touch. Rare "
                 "words count for more, and so do words that stand together. Words match by stem and not by meaning, "
                 "so give the program's likely vocabulary. The ranking is inferred; the edges are derived.",
       .example = R"(/usr/bin/gzip "crc error")"});
}

}  // namespace rea
