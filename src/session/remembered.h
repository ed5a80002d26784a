#pragma once

#include <functional>

#include "base/reflect.h"
#include "workspace/cache.h"

namespace rea {

// From the cache, where it is kept as JSON, or else from `work`.
template <class Value>
Value remembered(const Cache& cache, const std::string& key, const std::function<Value()>& work) {
  if (const auto known = cache.read(key)) return from_json<Value>(parse_json(as_text(known->bytes), "a cached value"));
  Value value = work();
  cache.write(key, as_bytes(json_text(to_json(value))));
  return value;
}

}  // namespace rea
