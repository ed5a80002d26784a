#include "native/decompile/known/formats.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "compiled.h"

namespace rea::native {
namespace {

const Platform linux_64{};
const Platform linux_32{Architecture::x86, System::gnu, {4, 4}};
const Platform windows_64{Architecture::x86_64, System::windows, {8, 4}};

std::string arguments(std::string_view format, const Platform& platform, FormatStyle style = FormatStyle::print) {
  const auto types = format_argument_types(format, style, platform);
  if (!types) return "unknown";
  std::vector<std::string> texts;
  for (const c::Type type : *types) texts.push_back(text_of(type));
  return joined(texts, " ");
}

TEST(Formats, OfPrintfArePromoted) {
  EXPECT_EQ(arguments("100%% %m", linux_64), "");
  EXPECT_EQ(arguments("%hhu %hx %c %lc %u %-+ #012.4ld %zu %jd", linux_64), "i4 i4 i4 i4 u4 i8 u8 i8");
  EXPECT_EQ(arguments("%ld %llu %zu %td %jx %Lf", linux_32), "i4 u8 u4 i4 u8 f10");
  EXPECT_EQ(arguments("%*.*s %ls %p %hhn %f %lg", linux_64), "i4 i4 *i1 *i4 *void *i1 f8 f8");
  EXPECT_EQ(arguments("%ld %I64x %I32d %Iu %S %hs", windows_64), "i4 u8 i4 u8 *u2 *i1");
  EXPECT_EQ(arguments("%I64d", linux_64), "i4");  // to glibc, a flag and a width
}

TEST(Formats, OfScanfArePointers) {
  EXPECT_EQ(arguments("%d %*d %hhu %20s %c %f %lf %Lf %p%n", linux_64, FormatStyle::scan),
            "*i4 *u1 *i1 *i1 *f4 *f8 *f10 **void *i4");
  EXPECT_EQ(arguments("%[^]%d] %*[%s] %ms %ld", linux_64, FormatStyle::scan), "*i1 **i1 *i8");
}

TEST(Formats, ThatAreNotUnderstoodGiveNothing) {
  for (const char* format : {"%", "%l", "%y", "%2$d %1$s", "%*1$d"})
    EXPECT_EQ(arguments(format, linux_64), "unknown") << format;
  EXPECT_EQ(arguments("%[abc", linux_64, FormatStyle::scan), "unknown");
  EXPECT_EQ(arguments("%Lf", windows_64), "unknown");
}

}  // namespace
}  // namespace rea::native
