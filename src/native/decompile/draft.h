#pragma once

// A function in SSA form before any signature is known: each call is given every location that could hold an
// argument, and each return every register that could hold a result.

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "native/decompile/c/tree.h"
#include "native/decompile/calls/outlines.h"
#include "native/decompile/calls/signature.h"
#include "native/decompile/ssa/simplify.h"

namespace rea::native::decompile {

// The immediate of a `call` numbers one. Its first operand is the destination, and the rest are in `locations`.
struct CallSite {
  std::vector<Location> locations;
  // Set, and not read again: nothing but the call explains them.
  Registers meant;
  size_t meant_stack_words = 0;
  size_t stored_stack_words = 0;             // these too may be arguments, or else locals
  std::vector<Location> doubtful_addresses;  // not meant, and holding an address in the frame
  bool is_tail = false;
  bool is_indirect = false;
  bool pops = false;
  bool is_guessed = false;  // nothing but the call says what the callee takes
  // Once the call is bound, it has one operand for each of these parameters.
  Signature signature;
  size_t named_parameters = 0;

  bool is_meant(Location location) const {
    return is_on_stack(location) ? size_t{location} - first_stack_word < meant_stack_words : meant[location];
  }
};

// Offsets are from the first argument on the stack.
struct Frame {
  // What stays in memory, because its address may be taken.
  int64_t start = 0;
  int64_t end = 0;
  std::map<int64_t, ir::Width> argument_reads;  // the widest at each offset
  // A variadic function names this many words on the stack, and takes these registers as unnamed.
  std::optional<size_t> named_words;
  Registers unnamed_registers;
  std::vector<c::UnnamedArguments> unnamed_arguments;
  std::set<int64_t> private_words;
  std::vector<ssa::Value> stack_phis;
  bool is_realigned = false;
  bool is_resumed = false;  // by longjmp, which finds in it whatever was stored last
};

struct Draft {
  Draft(const Subject& subject, FunctionRow row)
      : function(row), graph(subject.abi.word, subject.rules, subject.abi.byte_order) {}

  FunctionRow function;
  ssa::Graph graph;
  std::vector<CallSite> calls;
  // The immediate of a `ret` numbers the registers meant for it. Its operands are those of Abi::results.
  std::vector<Registers> returns;
  std::vector<std::string> intrinsics;  // numbered by the immediate
  Frame frame;
  bool has_double_words = false;            // it carries or shifts from one register into another
  std::vector<ssa::Value> wide_operations;  // what it does to pairs of registers, as it would be on 64 bits
  std::optional<Address> global_pointer;
  std::set<Address> unaligned;  // the origins of accesses that need not be aligned, where plain ones must be
  std::set<std::string> limitations;
  std::set<std::string> assumptions;

  Callee callee_of(const Subject& subject, ssa::Value call) const;
  std::vector<ssa::Value> call_nodes() const;
  std::vector<ssa::Value> return_nodes() const;
};

using KnownSignatures = std::function<std::optional<Signature>(Callee)>;

std::unique_ptr<Draft> make_draft(const Subject& subject, const Outlines& outlines, FunctionRow function,
                                  const KnownSignatures& known = {});

// The steps of make_draft, in order.
void translate(const Subject& subject, const Outlines& outlines, Draft& draft);
// What the file says of fixed addresses: constants, and slots that the loader fills.
ssa::Substitute image_facts(const Subject& subject, Draft& draft);
void simplify_with_image(const Subject& subject, Draft& draft);
// In firmware every load is volatile at first, so that none is dropped before its address is known.
void mark_device_accesses(const Subject& subject, Draft& draft);
// Position-independent MIPS code keeps gp in its frame, and no callee is known until the loads of it are.
void forward_global_pointer(const Subject& subject, Draft& draft);
void add_stack_arguments(const Subject& subject, Draft& draft, const KnownSignatures& known);
void promote_frame(const Subject& subject, Draft& draft);

}  // namespace rea::native::decompile
