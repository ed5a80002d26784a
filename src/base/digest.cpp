#include "base/digest.h"

// The EVP interface reads configuration and loads providers, which every start would pay for.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <array>

#include "base/text.h"

namespace rea {

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }
Sha256::~Sha256() = default;

void Sha256::add(Bytes bytes) { SHA256_Update(state_.get(), bytes.data(), bytes.size()); }

std::string Sha256::finish() {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), state_.get());
  return hex_digits(digest);
}

std::string sha256(Bytes bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

std::string sha1(Bytes bytes) {
  std::array<uint8_t, SHA_DIGEST_LENGTH> digest{};
  SHA_CTX state;
  SHA1_Init(&state);
  SHA1_Update(&state, bytes.data(), bytes.size());
  SHA1_Final(digest.data(), &state);
  return hex_digits(digest);
}

std::string sha256_in_base64(Bytes bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const uint8_t*, 6, 8>>;
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &state);
  return std::string(Digits(digest.cbegin()), Digits(digest.cend())) + '=';
}

}  // namespace rea
