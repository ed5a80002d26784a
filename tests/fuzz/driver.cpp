#include "driver.h"

#include <sys/mman.h>

#include <stdexcept>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "domain/details.h"
#include "domain/function_shape.h"

namespace rea::fuzz {
namespace {

void ignore_progress(std::string_view /*stage*/) {}

CodeIndex make_index(const Program& program, const Annotations& annotations) {
  const auto packed =
      std::make_shared<const std::vector<uint8_t>>(CodeIndex::pack(program.analyze(annotations, 1, ignore_progress)));
  return {*packed, packed};
}

void read_functions(const CodeModel& model) {
  const Program& program = model.program();
  const CodeIndex& index = model.index();
  if (program.code_unavailable()) return;
  const Shaper shaper(model);
  for (const CodeIndex::Function& function : index.functions()) {
    const FunctionFacts facts = index.facts(function);
    program.body(facts);
    program.uses_of_constant(facts, 1);
    if (!facts.references.empty()) program.instruction_text(facts.entry, facts.references.front().from);
    shaper.shape(function);
    if (const PseudocodeSource* decompiler = model.decompiler()) decompiler->pseudocode(function, 1);
  }
}

}  // namespace

void read_headers(const Program& program) {
  ProgramDetails details;
  program.add_details(details);
  program.overview();
  program.load_gaps();
  program.types();
  Address end;
  for (const Region& region : program.regions()) {
    if (region.range.start < end || region.range.end < region.range.start) throw std::logic_error("regions overlap");
    end = region.range.end;
  }
}

CodeModel model_of(std::shared_ptr<const Program> program) {
  return {std::move(program), {}, make_index, 1, ignore_progress};
}

Replies::Replies(Bytes lines) {
  for (const std::string_view line : split(as_text(lines), '\n')) {
    if (const size_t blank = line.find(' '); blank != std::string_view::npos)
      by_topic_[line.substr(0, blank)].push_back(line.substr(blank + 1));
  }
}

std::optional<std::string_view> Replies::next(std::string_view topic) {
  const auto found = by_topic_.find(topic);
  if (found == by_topic_.end() || found->second.empty()) return std::nullopt;
  const std::string_view reply = found->second.front();
  found->second.pop_front();
  return reply;
}

void may_refuse(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal_error) throw;
  }
}

std::filesystem::path as_file(Bytes content) {
  static Descriptor file;
  file = Descriptor(memfd_create("input", MFD_CLOEXEC));
  if (!write_all(file.get(), as_text(content))) throw std::runtime_error("cannot write the input");
  return "/proc/self/fd/" + std::to_string(file.get());
}

void exercise(OpenProgram open, Bytes file, const LoadOptions& load) {
  std::shared_ptr<const Program> program;
  try {
    program = open({.file = file, .load = load});
  } catch (const Error&) {
    return;
  }
  read_headers(*program);
  read_functions(model_of(program));
}

}  // namespace rea::fuzz
