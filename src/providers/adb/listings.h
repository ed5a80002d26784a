#pragma once

// What a device lists. Each keeps the rows that came before it hung or flooded, with a gap.

#include "domain/patterns.h"
#include "domain/redaction.h"
#include "providers/adb/device.h"

namespace rea::adb {

BOOST_DEFINE_ENUM_CLASS(PackageKind, user, system)

struct PackageRow {
  std::string name;
  PackageKind kind = PackageKind::user;
  Observed<std::string> version_code;
};
BOOST_DESCRIBE_STRUCT(PackageRow, (), (name, kind, version_code))

struct ProcessRow {
  uint32_t pid = 0, parent = 0;
  std::string user, name;
};
BOOST_DESCRIBE_STRUCT(ProcessRow, (), (pid, parent, user, name))

BOOST_DEFINE_ENUM_CLASS(Level, verbose, debug, info, warn, error, fatal)

struct LogRow {
  std::string time;
  uint32_t pid = 0;
  Level level = Level::verbose;
  std::string tag, message;
};
BOOST_DESCRIBE_STRUCT(LogRow, (), (time, pid, level, tag, message))

struct Filter {
  TextPattern pattern;
  std::optional<std::string> package;
};

// The user's own come first.
std::vector<PackageRow> list_packages(const Device& device, const Filter& filter, Coverage& coverage);
std::vector<ProcessRow> list_processes(const Device& device, const Filter& filter, Coverage& coverage);
// The last `count` that pass, oldest first.
std::vector<LogRow> read_log(const Device& device, const Filter& filter, Level least, size_t count, Redactor& redactor,
                             Coverage& coverage);

}  // namespace rea::adb
