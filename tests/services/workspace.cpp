#include "services/workspace.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace cubist::test {

namespace fs = std::filesystem;

Workspace::Workspace() {
  std::string name = fs::temp_directory_path() / "cubist-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::permissions(path("cache"), fs::perms::owner_all, ignored);
  fs::remove_all(folder_, ignored);
}

ProcessResult Workspace::run(const std::string& command) const {
  write_file(path("command"), "unset CUBIST_DUMP CUBIST_LOG CUBIST_PROFILE\n" + command);
  setenv("WORKSPACE", folder_.c_str(), 1);
  setenv("PROGRAMS", beside_program("bin").c_str(), 1);
  const int status = std::system(
      R"(cd "$WORKSPACE" && CUBIST_CACHE=cache PATH="$PROGRAMS:$PATH" bash command >out 2>errors)");
  return {status, read_file(path("out")), read_file(path("errors"))};
}

void Workspace::expect(const std::string& command, const std::string& output,
                       const std::string& warning, Location where) const {
  const testing::ScopedTrace trace(where.file, static_cast<int>(where.line), command);
  const ProcessResult result = run(command);
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.output, output);
  EXPECT_THAT(result.errors, testing::HasSubstr(warning));
  EXPECT_EQ(std::ranges::count(result.errors, '\n'), warning.empty() ? 0 : 1) << result.errors;
}

std::string beside_program(const std::string& relative) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

void write_file(const std::string& path, const std::string& bytes) {
  fs::create_directories(fs::path(path).parent_path());
  std::ofstream(path) << bytes;
}

std::string run_sql(const std::string& path, const std::string& sql) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  std::string last;
  const auto keep = [](void* result, int /*count*/, char** columns, char** /*names*/) {
    *static_cast<std::string*>(result) = columns[0];
    return 0;
  };
  EXPECT_EQ(sqlite3_exec(database, sql.c_str(), keep, &last, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database);
  sqlite3_close(database);
  return last;
}

std::string errors_of(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(action());
  return testing::internal::GetCapturedStderr();
}

}  // namespace cubist::test
