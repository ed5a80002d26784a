#include "domain/library_calls.h"

#include <re2/re2.h>

namespace rea {

bool never_calls_back(std::string_view import) {
  // With the prefixes and suffixes of their checked, unlocked and large-file forms.
  static const RE2 self_contained(
      "_*(isoc99_|isoc23_|mingw_)?("
      "(mem|str|stp|wcs|wmem|mb)[a-z_]+|b(zero|copy|cmp)|ato(i|l|ll|f)|is[a-z]+|to(lower|upper)|ctype_[a-z_]+|"
      "[a-z]*(printf|scanf)|f?(put|get)(s|c|char)|ungetc|getline|perror|acrt_iob_func|"
      "f(open|dopen|close|read|write|flush|seeko?|tello?|eof|error|ileno)|rewind|"
      "(m|c|re)alloc|free|open|openat|close|p?read|p?write|lseek|[fl]?stat|access|unlink|unlinkat|remove|rename|mkdir|"
      "getenv|getpid|time|clock|clock_gettime|gettimeofday|s?rand|errno_location|errno|stack_chk_fail|"
      "l?l?abs|(a?(sin|cos|tan)h?|atan2|sqrt|cbrt|exp2?|log(2|10)?|pow|floor|ceil|round|trunc|fabs|fmod|hypot)[fl]?"
      ")(64)?(_unlocked)?(_chk)?");
  return RE2::FullMatch(import, self_contained);
}

bool is_routine(std::string_view import) {
  static const RE2 routine(
      // C and C++
      "_*((mem|str|stp|wcs|wmem|mb)[a-z_0-9]+|bzero|bcmp|isw?[a-z]+|tow?(lower|upper)|ctype_[a-z_]+|v?sn?printf(_chk)?|"
      "(m|c|re)alloc(array)?|free|abort|assert_fail|errno(_location)?|stack_chk_fail|d?c?n?gettext|cxa_\\w+|"
      "Unwind_Resume|[GS]etLastError|operator (new|delete).*|std::(\\w+::)?(__throw_|basic_string|terminate).*)|"
      // JavaScript
      "\\w*Error|(Array|Boolean|Date|JSON|Map|Math|Number|Object|Promise|Reflect|RegExp|Set|String|Symbol|URL|WeakMap|"
      "console|path|util)(\\..*)?|parse(Int|Float)|isNaN|isFinite|"
      // .NET and Java
      "(System|java\\.lang)\\.(Object|String\\w*|Math|Array|Char\\w*|Int\\w+|Long|Boolean|\\w*Exception)\\..*|"
      "(System\\.(Collections|Linq|Text)|kotlin\\.jvm\\.internal)\\..*|java\\.util\\.\\w*(List|Map|Set|Iterator|Arrays|"
      "Objects)\\..*");
  return RE2::FullMatch(import, routine);
}

}  // namespace rea
