#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"

struct SHA256state_st;

namespace rea {

class Sha256 {
 public:
  Sha256();
  ~Sha256();

  void add(Bytes bytes);
  // In lowercase hex.
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

std::string sha256(Bytes bytes);
// Only to check what an old format declares.
std::string sha1(Bytes bytes);
// As a web page's security policy names a script.
std::string sha256_in_base64(Bytes bytes);

}  // namespace rea
