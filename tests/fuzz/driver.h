#pragma once

#include <deque>

#include "domain/code_model.h"
#include "domain/provider.h"

namespace rea::fuzz {

using OpenProgram = std::unique_ptr<Program> (*)(const ProgramInput&);

// Asks of the file all that the tools would. It may be refused with an Error when it is opened. After that a bad item
// must cost only itself, so any exception escapes, and the fuzzer reports it.
void exercise(OpenProgram open, Bytes file, const LoadOptions& load = {});
// The part of that which reads no code.
void read_headers(const Program& program);

CodeModel model_of(std::shared_ptr<const Program> program);

// What another program says, from lines of "TOPIC TEXT". Each is given once, in order.
class Replies {
 public:
  explicit Replies(Bytes lines);

  std::optional<std::string_view> next(std::string_view topic);

 private:
  std::map<std::string_view, std::deque<std::string_view>> by_topic_;
};

// Lets every exception escape but an Error that blames the input.
void may_refuse(const std::function<void()>& read);

// For what reads only files. The path is good until the next call.
std::filesystem::path as_file(Bytes content);

}  // namespace rea::fuzz
