// Code in loaded modules.
#include <algorithm>
#include <filesystem>

#include "helpers/check.hpp"
#include "helpers/system.hpp"

namespace cuprobe::test {
namespace {

/// A copy of the test plug-in, which holds PTX for compute_80, loaded for one scope.
class Plugin {
 public:
  Plugin()
      : path_(folder_.write(std::string("plugin") + kLibrarySuffix, read_file(CUPROBE_PLUGIN))),
        handle_(load_library(path_), &unload_library) {}

  const std::string& path() const { return path_; }
  const void* address() const { return find_symbol(handle_.get(), "plugin_entry"); }

 private:
  Scratch folder_;
  std::string path_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace

TEST_SUITE_BEGIN("process");

TEST_CASE("the running executable is read") {
  const Binary self = must(inspect_self());
  CHECK(self.format == (on_windows() ? Format::windows : Format::elf));
  CHECK_HAS(self.path, "core_tests");
  CHECK_FALSE(has_device_code(self));
}

TEST_CASE("a module is found by an address, even after its file was replaced or deleted") {
  const Plugin plugin;
  const auto ptx = [&] { return spelled(summarize(must(inspect_module(plugin.address()))).ptx); };
  CHECK(must(inspect_module(plugin.address())).path == plugin.path());
  CHECK(ptx() == "compute_80");
  // Windows lets a loaded DLL be renamed, and no more.
  if (on_windows()) std::filesystem::rename(plugin.path(), plugin.path() + ".old");
  std::filesystem::remove(plugin.path());
  CHECK(ptx() == "compute_80");
  std::filesystem::copy(fixture("programs/bin/native"), plugin.path());
  CHECK(ptx() == "compute_80");
}

TEST_CASE("an address in no module is an error") { CHECK_FALSE(inspect_module(nullptr)); }

TEST_CASE("a process is assessed module by module, worst first") {
  const Plugin plugin;
  const ProcessAssessment process = must(assess_process(platform("T4")));
  REQUIRE(process.modules.size() > 2);
  CHECK(process.modules[0].path == plugin.path());
  CHECK(verdict(process.modules[0].assessment) == "fails");
  CHECK(verdict(process.modules.back().assessment) == "no_device_code");
  CHECK(process.runtime_compilers.empty());
}

TEST_CASE("a process that does not exist is an error") {
  CHECK(error_of(inspect_process(1 << 30)).code ==
        (on_windows() ? ErrorCode::unavailable : ErrorCode::unreadable));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
