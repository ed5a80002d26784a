#include "tools/catalogue.h"

#include <algorithm>

// A new tool is its own source file, which defines NAME_tool(), and one line here.
// clang-format off
#define REA_TOOLS(TOOL)                \
  TOOL(binary_overview)                \
  TOOL(search)                         \
  TOOL(analyze_function)               \
  TOOL(xrefs)                          \
  TOOL(read_data)                      \
  TOOL(trace_call_path)                \
  TOOL(trace_feature)                  \
  TOOL(analyze_javascript_application) \
  TOOL(inspect_artifact)               \
  TOOL(extract_artifact)               \
  TOOL(inspect_network_capture)        \
  TOOL(annotate)                       \
  TOOL(compare_functions)              \
  TOOL(compare_artifacts)              \
  TOOL(emulate_function)               \
  TOOL(verify_reconstruction)          \
  TOOL(trace_runtime_calls)            \
  TOOL(instrument_with_frida)          \
  TOOL(inspect_device)                 \
  TOOL(control_device)                 \
  TOOL(track_obligations)              \
  TOOL(capture_process)                \
  TOOL(compare_captures)               \
  TOOL(observe_browser)                \
  TOOL(record_finding)                 \
  TOOL(record_unknown)                 \
  TOOL(update_unknown)                 \
  TOOL(list_unknowns)                  \
  TOOL(inspect_analysis_view)          \
  TOOL(export_evidence_bundle)         \
  TOOL(import_evidence_bundle)         \
  TOOL(compare_bundles)                \
  TOOL(open_binary)                    \
  TOOL(close_binary)                   \
  TOOL(binary_session)
// clang-format on

namespace rea {

#define REA_DECLARE(name) Tool name##_tool();
REA_TOOLS(REA_DECLARE)

std::span<const Tool> catalogue() {
#define REA_MAKE(name) name##_tool(),
  static const std::vector<Tool> tools{REA_TOOLS(REA_MAKE)};
  return tools;
}

const Tool* find_tool(std::string_view name) {
  const auto found = std::ranges::find(catalogue(), name, &Tool::name);
  return found != catalogue().end() ? &*found : nullptr;
}

}  // namespace rea
