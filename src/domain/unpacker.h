#pragma once

#include <boost/describe/class.hpp>

#include <string>

namespace rea {

// unblob or binwalk, and where the user keeps what it needs: a worker has no such variables of its own.
struct Unpacker {
  std::string program;
  std::string search_path;
  std::string python_user_base;
};
BOOST_DESCRIBE_STRUCT(Unpacker, (), (program, search_path, python_user_base))

}  // namespace rea
