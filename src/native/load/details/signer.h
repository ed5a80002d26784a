#pragma once

#include "base/bytes.h"
#include "domain/details.h"

namespace rea::native {

// Adds the first signer that a PKCS #7 message names. Nothing is verified. Throws `unsupported_target`.
void read_signer(Bytes message, CodeSignature& signature);

}  // namespace rea::native
