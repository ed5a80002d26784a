#include "native/registrations/jni.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "domain/patterns.h"
#include "native/arch/decoder.h"
#include "native/registrations/constructors.h"

namespace rea::native::registrations {
namespace {

// Work is counted in instructions and words of memory.
constexpr uint64_t most_work_on_one_constructor = 200'000, most_work_on_constructors = 2'000'000;
constexpr uint64_t most_work_on_loading = 6'000'000;
constexpr uint64_t most_methods = 4096, longest_name = 4096;

// The places in the two tables of functions, which the JNI specification fixes.
enum class VmSlot : uint8_t { attach_thread = 4, get_env = 6, attach_daemon = 7, count };
enum class EnvSlot : uint8_t {
  find_class = 6,
  exception_occurred = 15,
  new_global_ref = 21,
  new_local_ref = 25,
  get_method_id = 33,
  get_field_id = 94,
  get_static_method_id = 113,
  get_static_field_id = 144,
  register_natives = 215,
  get_java_vm = 219,
  new_weak_global_ref = 226,
  exception_check = 228,
  count = 240
};
constexpr std::string_view vm_prefix = "<JavaVM>", env_prefix = "<JNIEnv>";

// Android once marked a fast method with a `!`.
std::optional<std::string_view> signature_in(std::string_view text) {
  static const TextPattern signature(R"(^!?\((?:\[*(?:[ZBCSIJFD]|L[^;]+;))*\)\[*(?:[VZBCSIJFD]|L[^;]+;)$)", true);
  if (!text.contains('(') || !signature.find(text)) return std::nullopt;
  return text.substr(text.find('('));
}

struct TableRow {
  Address address;
  std::string name;  // with its signature
  Address function;
};

std::vector<TableRow> table_rows(const Image& image, const CodeIndex& index) {
  const auto text_at = [&](Address address) {
    const std::string_view text = as_text(image.bytes_at(address)).substr(0, longest_name);
    return text.substr(0, text.find('\0'));
  };
  const uint64_t word = image.data_model.pointer_size;
  std::vector<TableRow> rows;
  for (const CodeIndex::Edge& pointer : index.pointers_in({Address{2 * word}, Address{UINT64_MAX}})) {
    const Address function = index.destination(pointer.to);
    if (index.function_at(function) == nullptr) continue;
    const auto name = image.pointer_at(pointer.from - (2 * word)), second = image.pointer_at(pointer.from - word);
    const auto signature = name && second ? signature_in(text_at(*second)) : std::nullopt;
    if (signature && !text_at(*name).empty())
      rows.push_back(
          {pointer.from - (2 * word), valid_utf8(fmt::format("{}{}", text_at(*name), *signature)), function});
  }
  return rows;
}

// What is registered on any path is kept, so there is nothing to rewind.
class JniHost final : public Host {
 public:
  explicit JniHost(Machine& machine)
      : machine_(machine),
        memory_(machine.memory),
        vm_(interface(vm_prefix, std::to_underlying(VmSlot::count))),
        env_(interface(env_prefix, std::to_underlying(EnvSlot::count))) {}

  Partial vm() const { return vm_; }
  Mark mark() const override { return {}; }
  void rewind(Mark /*mark*/) override {}

  std::optional<Reply> answer(const Call& call) override {
    if (call.name == "jniRegisterNativeMethods") return register_methods(call, memory_.text(call[1]));
    const auto slot = parse_unsigned(call.name.substr(call.name.find('>') + 1), 10);
    if (slot && call.name.starts_with(env_prefix)) return answer_as_env(static_cast<EnvSlot>(*slot), call);
    if (!slot || !call.name.starts_with(vm_prefix)) return std::nullopt;
    const auto function = static_cast<VmSlot>(*slot);
    if (function == VmSlot::get_env || function == VmSlot::attach_thread || function == VmSlot::attach_daemon)
      memory_.set_word(call[1], env_);
    return Reply{Partial::of(0)};
  }

  std::set<RegisteredFunction> methods;
  std::set<Address> unread;  // the sites of registrations

 private:
  Partial interface(std::string_view prefix, uint64_t count) {
    const uint64_t word = memory_.word_size();
    const Partial object = memory_.allocate(Partial::of((count + 1) * word));
    memory_.set_word(object, object + word);
    for (uint64_t slot = 0; slot < count; ++slot)
      memory_.set_word(object + ((slot + 1) * word), memory_.external(fmt::format("{}{}", prefix, slot)));
    return object;
  }

  Reply answer_as_env(EnvSlot function, const Call& call) {
    switch (function) {
      case EnvSlot::find_class:
        classes_.push_back(memory_.text(call[1]));
        return {memory_.object(classes_.size() - 1)};
      case EnvSlot::new_global_ref:
      case EnvSlot::new_local_ref:
      case EnvSlot::new_weak_global_ref:
        return {call[1]};
      case EnvSlot::get_method_id:
      case EnvSlot::get_field_id:
      case EnvSlot::get_static_method_id:
      case EnvSlot::get_static_field_id:
        return {memory_.object(0)};
      case EnvSlot::get_java_vm:
        memory_.set_word(call[1], vm_);
        return {Partial::of(0)};
      case EnvSlot::exception_occurred:
      case EnvSlot::exception_check:
        return {Partial::of(0)};
      case EnvSlot::register_natives: {
        const size_t number = memory_.object_at(call[1]).value_or(0);
        return register_methods(call, number < classes_.size() ? classes_[number] : std::nullopt);
      }
      default:
        return {};
    }
  }

  Reply register_methods(const Call& call, const std::optional<std::string>& owner) {
    const uint64_t word = memory_.word_size(), count = call[3].low(32).number().value_or(UINT64_MAX);
    if (count > most_methods) unread.insert(call.site);
    for (uint64_t number = 0; number < count && count <= most_methods; ++number) {
      const Partial row = call[2] + (3 * word * number), pointer = memory_.word(row + (2 * word));
      const auto name = memory_.text(memory_.word(row)), second = memory_.text(memory_.word(row + word));
      const auto signature = second ? signature_in(*second) : std::nullopt;
      const Address function = machine_.index.destination(untagged(machine_.image, {pointer.bits}));
      if (!name || !signature || !pointer.number() || !machine_.image.is_executable(function)) {
        unread.insert(call.site);
        break;
      }
      methods.insert(
          {valid_utf8(fmt::format("{}{}{}", owner ? 'L' + *owner + ";->" : "", *name, *signature)), function});
    }
    return {Partial::of(0)};
  }

  Machine& machine_;
  Memory& memory_;
  Partial vm_, env_;
  std::vector<std::optional<std::string>> classes_{std::nullopt};  // the first object is any other
};

}  // namespace

RegisteredFunctions read_jni_methods(Machine& machine) {
  const CodeIndex& index = machine.index;
  const auto on_load = std::ranges::find_if(index.symbols(), [&](const CodeIndex::Symbol& symbol) {
    return symbol.exported && index.text(symbol.name) == "JNI_OnLoad";
  });
  if (on_load == index.symbols().end()) return {};
  // RegisterNatives is called through a table, so the way to it is told by what it is given.
  for (const TableRow& row : table_rows(machine.image, index)) machine.lead_to(row.address);
  for (const CodeIndex::String& string : index.strings()) {
    if (signature_in(index.text(string.text))) machine.lead_to(string.range.start);
  }
  JniHost host(machine);
  for (const Address function : constructors_of(machine.image, index)) {
    if (machine.work() > most_work_on_constructors) break;
    walk(machine, host,
         {.function = function, .most_work = most_work_on_one_constructor, .at_end = [](const Path& path) {
            return path.end == PathEnd::returned;
          }});
  }
  const WalkReport report = walk(machine, host,
                                 {.function = on_load->address,
                                  .arguments = {host.vm(), Partial::of(0)},
                                  .most_work = most_work_on_loading,
                                  .at_end = [](const Path& /*path*/) { return false; }});
  RegisteredFunctions found{{host.methods.begin(), host.methods.end()}};
  if (!host.unread.empty())
    found.gaps.push_back("a table of JNI methods could not be read at " + hex(*host.unread.begin()));
  if (report.ran_out) found.gaps.emplace_back("the limit on work was reached before all of JNI_OnLoad was followed");
  return found;
}

void add_jni_tables(const Image& image, const CodeIndex& index, RegisteredFunctions& found) {
  std::set<std::pair<std::string, Address>> known;
  for (const RegisteredFunction& row : found.functions)
    known.emplace(row.name.substr(row.name.rfind('>') + 1), row.function);
  for (const TableRow& row : table_rows(image, index)) {
    if (known.emplace(row.name, row.function).second)
      found.functions.push_back({row.name, row.function, Confidence::inferred});
  }
}

}  // namespace rea::native::registrations
