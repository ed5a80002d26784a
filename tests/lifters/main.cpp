// check_lifter SEED SAMPLES FILE [ARCHITECTURE]
//
// Lifts every instruction of the functions in FILE and validates the result. Instructions that have the same
// mnemonic and lift to the same operations are one form; SAMPLES of each form are run on random states and compared
// with an oracle. The report is JSON. With ARCHITECTURE, FILE is raw, with one instruction in each 16 bytes.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/reflect.h"
#include "native/arch/decoder.h"
#include "native/discover/discover.h"
#include "native/ir/text.h"
#include "native/ir/validate.h"
#include "native/lift/lifter.h"
#include "native/load/load.h"
#include "trial.h"

namespace rea::native::check {
namespace {

struct Report {
  uint64_t instructions = 0;
  uint64_t with_semantics = 0;
  uint64_t avx = 0;  // of VEX or EVEX encoding and on vector or mask registers; in neither count above
  uint64_t avx_with_semantics = 0;
  uint64_t forms = 0;
  uint64_t unicorn_runs = 0;
  uint64_t host_runs = 0;
  std::vector<std::string> faults;
  std::vector<std::string> unicorn_faults;  // where the host CPU sides with the lifter
  uint64_t unchecked_forms = 0;             // that no oracle ran, most often for an address outside the arena
  std::vector<std::string> unchecked;       // mnemonics of which no form was run
  JsonObject intrinsics;                    // how often each occurs
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (instructions, with_semantics, avx, avx_with_semantics, forms, unicorn_runs, host_runs, faults,
                       unicorn_faults, unchecked_forms, unchecked, intrinsics))

class Checker {
 public:
  Checker(const Image& image, uint64_t seed, size_t samples)
      : image_(image),
        lifter_(*lifter_for(image)),
        random_(seed),
        samples_(samples),
        unicorn_(unicorn(image)),
        host_(image.architecture == Architecture::x86_64 ? host_cpu() : nullptr) {}

  void add(AddressRange range, bool is_thumb) {
    for (Address at = range.start; at < range.end;) {
      const Lifted lifted(lifter_, image_.bytes_at(at), is_thumb);
      if (!lifted.sample.bytes.empty()) add(lifted);
      at = at + std::max<size_t>(lifted.sample.bytes.size(),
                                 decoder_for(image_, is_thumb)->convention().instruction_alignment);
    }
  }

  Report finish() && {
    report_.forms = forms_.size();
    for (const auto& [key, form] : forms_) check(form);
    for (const auto& [mnemonic, was_run] : was_run_) {
      if (!was_run) report_.unchecked.push_back(mnemonic);
    }
    return std::move(report_);
  }

 private:
  struct Form {
    std::vector<Sample> samples;
    uint64_t count = 0;
  };

  std::string text_of(const Sample& sample) const {
    return decoder_for(image_, sample.is_thumb)->text(sample.bytes, code_address);
  }
  std::string mnemonic_of(const Sample& sample) const {
    const std::string text = text_of(sample);
    return text.substr(0, text.find(' '));
  }
  void add_fault(std::vector<std::string>& faults, const Sample& sample, const std::string& fault) const {
    faults.push_back(fmt::format("{} ({}): {}", text_of(sample), hex_digits(sample.bytes), fault));
  }
  bool is_avx(const std::string& mnemonic) const {
    const bool is_x86 = image_.architecture == Architecture::x86_64 || image_.architecture == Architecture::x86;
    return is_x86 && (mnemonic.starts_with('v') || mnemonic.starts_with('k'));
  }

  void add(const Lifted& lifted) {
    std::string key = mnemonic_of(lifted.sample);
    const bool counts_apart = is_avx(key);
    std::set<Address> instructions;
    std::map<Address, std::string> intrinsics;
    for (const auto& [place, step] : lifted.steps) {
      if (const auto fault = first_fault(step.code, lifter_.registers()))
        return add_fault(report_.faults, lifted.sample, *fault);
      instructions.insert(place.first);
      for (const ir::Node& node : step.code.nodes()) {
        if (node.op == ir::Op::intrinsic) intrinsics[place.first] = step.code.names()[node.immediate];
        key += {static_cast<char>(node.op), static_cast<char>(node.width)};
      }
    }
    (counts_apart ? report_.avx : report_.instructions) += instructions.size();
    (counts_apart ? report_.avx_with_semantics : report_.with_semantics) += instructions.size() - intrinsics.size();
    for (const auto& [address, name] : intrinsics) {
      Json& count = report_.intrinsics.emplace(name, 0).first->value();
      count = count.as_int64() + 1;
    }
    if (!intrinsics.empty()) return;
    // Reservoir sampling, so that each instruction of the form is as likely to be run.
    Form& form = forms_[key];
    const uint64_t place = form.count < samples_ ? form.count : random_() % (form.count + 1);
    form.samples.resize(std::min(++form.count, samples_));
    if (place < samples_) form.samples[place] = lifted.sample;
  }

  // The host must be given nothing that would leave, or that uses state which is not set up for it.
  bool suits_host(const Lifted& lifted) const {
    return host_ && std::ranges::none_of(lifted.steps.at(lifted.start()).code.nodes(), [&](const ir::Node& node) {
             const bool is_register = node.op == ir::Op::get || node.op == ir::Op::set;
             const std::string name = is_register ? lifter_.registers()[node.immediate].name : "";
             return info(node.op).effect == ir::Effect::leaves || node.width == 80 || name.ends_with("_base") ||
                    name == "fcw" || name == "c0";
           });
  }

  void check(const Form& form) {
    constexpr size_t runs_for_each_sample = 16;
    constexpr size_t most_tries = 40 * runs_for_each_sample;
    bool was_run = false;
    for (const Sample& sample : form.samples) {
      Lifted lifted(lifter_, sample.bytes, sample.is_thumb);
      // What is run is what the text form reads back as.
      for (auto& [place, step] : lifted.steps)
        step.code = from_text(to_text(step.code, lifter_.registers()), lifter_.registers());
      if (lifted.has({ir::Op::system_call})) break;
      // Unicorn takes some AVX instructions for their older forms, and so is not asked about them.
      Oracle* oracle = !is_avx(mnemonic_of(sample)) ? unicorn_.get() : suits_host(lifted) ? host_.get() : nullptr;
      for (size_t tries = 0, runs = 0; oracle != nullptr && tries < most_tries && runs < runs_for_each_sample;
           ++tries) {
        const std::optional<Trial> trial = Trial::make(lifted, image_, random_);
        std::optional<std::string> difference = trial ? trial->difference_from(*oracle, sample) : std::nullopt;
        if (difference) ++(oracle == host_.get() ? report_.host_runs : report_.unicorn_runs);
        if (trial && difference != "" && oracle != host_.get() && suits_host(lifted)) {
          const std::optional<std::string> on_host = trial->difference_from(*host_, sample);
          if (on_host) ++report_.host_runs;
          if (difference && on_host == "") {
            add_fault(report_.unicorn_faults, sample, *difference);
            oracle = host_.get();
          }
          difference = on_host;
        }
        if (!difference) continue;
        if (!difference->empty()) return add_fault(report_.faults, sample, *difference);
        was_run = true;
        ++runs;
      }
    }
    was_run_[mnemonic_of(form.samples.front())] |= was_run;
    report_.unchecked_forms += was_run ? 0 : 1;
  }

  const Image& image_;
  const Lifter& lifter_;
  std::mt19937_64 random_;
  uint64_t samples_;
  std::unique_ptr<Oracle> unicorn_, host_;
  std::map<std::string, Form> forms_;
  std::map<std::string, bool> was_run_;  // by mnemonic
  Report report_;
};

Report check_file(const char* path, const char* raw_architecture, uint64_t seed, size_t samples) {
  const MappedFile file(FileVersion::of(path));
  const Image image =
      load_image(file.bytes(), raw_architecture != nullptr ? LoadOptions{raw_architecture, Address{}} : LoadOptions{});
  if (lifter_for(image) == nullptr) throw Error(ErrorCode::unsupported_target, "its architecture has no lifter");
  Checker checker(image, seed, samples);
  if (raw_architecture != nullptr) {
    for (uint64_t slot = 0; slot < file.bytes().size(); slot += 16)
      checker.add({{slot}, {slot + 1}}, image.is_all_thumb);
    return std::move(checker).finish();
  }
  const CodeFacts facts =
      discover(image, {read_code_tables(image, {}), read_names(image, {}).symbols}, 1, [](std::string_view) {});
  for (const FunctionFacts& function : facts.functions) {
    for (const AddressRange& range : function.ranges) checker.add(range, function.is_thumb);
  }
  return std::move(checker).finish();
}

}  // namespace
}  // namespace rea::native::check

int main(int count, char** words) try {
  if (count != 4 && count != 5)
    throw rea::Error(rea::ErrorCode::invalid_request, "usage: check_lifter SEED SAMPLES FILE [ARCHITECTURE]");
  const auto report = rea::native::check::check_file(words[3], words[4], std::stoull(words[1]), std::stoull(words[2]));
  std::puts(rea::json_text(rea::to_json(report)).c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "check_lifter: %s\n", error.what());
  return 1;
}
