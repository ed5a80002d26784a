#include "process/owned_process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/line_reader.h"
#include "failure.h"

namespace rea::process {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Deadline after(std::chrono::milliseconds time = 60s) { return std::chrono::steady_clock::now() + time; }
Command shell(const std::string& script) { return {.words = {"sh", "-c", script}}; }
bool is_running(const std::string& pid) { return fs::exists("/proc/" + pid); }

LineReader lines_of(OwnedProcess& child, size_t longest = 4096) {
  return {[&child](std::span<char> buffer) { return child.read(buffer, after()); }, longest};
}

TEST(OwnedProcess, PassesInputOutputErrorsAndStatus) {
  OwnedProcess child(shell("read word; echo got $word; echo complaint >&2; exit 3"));
  EXPECT_TRUE(child.write("this\n", after()));
  EXPECT_EQ(lines_of(child).next(), "got this");
  EXPECT_EQ(child.wait(after()).describe(), "exit status 3");
  EXPECT_EQ(child.error_tail(), "complaint\n");
  EXPECT_FALSE(child.write("more\n", after()));
}

TEST(OwnedProcess, HasItsOwnGroupFolderAndEnvironment) {
  setenv("REA_TEST_SECRET", "hidden", 1);
  Command command = shell(R"(echo "$REA_TEST_SECRET/$GIVEN"; pwd; echo $HOME; echo $$; ls /proc/self/fd | wc -l; cat)");
  command.environment = {{"GIVEN", "shown"}};
  OwnedProcess child(command);
  LineReader lines = lines_of(child);
  EXPECT_EQ(lines.next(), "/shown");
  EXPECT_EQ(lines.next(), fs::canonical(child.folder()));
  EXPECT_EQ(lines.next(), child.folder());
  const pid_t pid = std::stoi(lines.next().value());
  EXPECT_EQ(getpgid(pid), pid);
  EXPECT_EQ(lines.next(), "4") << "the three streams, and the folder that ls is reading";
  EXPECT_EQ(fs::status(child.folder()).permissions(), fs::perms::owner_all);
  child.close_input();
  EXPECT_EQ(child.wait(after()).number, 0);
}

TEST(OwnedProcess, EndsDaemonsThatLeftItsGroupAndSparesStrangers) {
  OwnedProcess stranger(shell("echo $$; exec sleep 600"));
  const std::string stranger_pid = lines_of(stranger).next().value();
  OwnedProcess child(shell("mkdir -p a/b; chmod 0 a; (setsid sh -c 'sleep 600 & echo $!; wait' &); exec sleep 600"));
  const std::string daemon = lines_of(child).next().value();
  ASSERT_TRUE(is_running(daemon));

  child.release();
  EXPECT_FALSE(is_running(daemon));
  EXPECT_FALSE(fs::exists(child.folder()));
  EXPECT_TRUE(is_running(stranger_pid));
}

TEST(OwnedProcess, KeepsItsFolderButNoDescendantAfterTheChildExits) {
  OwnedProcess child(shell("setsid sleep 600 & echo $!; echo kept > result"));
  const std::string daemon = lines_of(child).next().value();
  EXPECT_EQ(child.wait(after()).number, 0);
  EXPECT_FALSE(is_running(daemon));
  EXPECT_TRUE(fs::exists(child.folder() / "result"));
}

TEST(OwnedProcess, MeetsDeadlinesAndBoundsAFlood) {
  OwnedProcess child(shell("head -c 100000 /dev/zero; echo; echo after; exec yes >&2"));
  LineReader lines = lines_of(child);
  EXPECT_EQ(failure_of([&] { lines.next(); }), ErrorCode::resource_constraint);
  EXPECT_EQ(lines.next(), "after");
  EXPECT_EQ(failure_of([&] { child.wait(after(100ms)); }), ErrorCode::provider_timeout);
  EXPECT_EQ(failure_of([&] { child.write(std::string(8 << 20, 'x'), after(50ms)); }), ErrorCode::provider_timeout);
  EXPECT_LE(child.error_tail().size(), 4096);
  child.kill();
  EXPECT_EQ(child.wait(after()).number, SIGKILL);
}

TEST(OwnedProcess, LimitsMemory) {
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  GTEST_SKIP() << "a sanitized build sets no limit on memory";
#endif
  Command command{.words = {"dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1"}};
  EXPECT_EQ(OwnedProcess(command).wait(after()).number, 0);
  command.memory_limit = 16 << 20;
  EXPECT_NE(OwnedProcess(command).wait(after()).number, 0);
}

TEST(OwnedProcess, RefusesAMissingProgram) {
  EXPECT_EQ(failure_of([] { OwnedProcess({.words = {"rea-no-such-program"}}); }), ErrorCode::provider_unavailable);
}

}  // namespace
}  // namespace rea::process
