// In a process of its own: once any libcuda is loaded, the system loader gives that one.
#include <filesystem>

#include "core/driver/libcuda.hpp"
#include "core/os/process.hpp"
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_CASE("known places are searched last, and never give a stub or a compat library" *
          doctest::skip(load_libcuda("").driver.path.has_value())) {
  namespace fs = std::filesystem;
  const Scratch root;
  const FakeMachine fake;
  const auto link = [&](const std::string& place, const std::string& folder) {
    fs::create_directories(root.path() + folder);
    fs::copy(fs::path(fake.options().driver_path).parent_path(), root.path() + folder);
    fs::create_directories(fs::path(root.path() + place).parent_path());
    fs::create_directory_symlink(root.path() + folder, root.path() + place);
  };
  link("/usr/lib/wsl/lib", "/cuda/stubs");
  link("/usr/local/nvidia/lib64", "/cuda/compat");
  CHECK(load_libcuda("", root.path()).driver.state == DriverState::not_installed);

  link("/run/opengl-driver/lib", "/nix/store/driver");
  const Driver first = load_libcuda("", root.path()).driver;
  // glibc's loader now knows that copy by its soname. musl's does not, so it is searched for again.
  const bool is_known = SharedLibrary::find_loaded("libcuda.so.1").handle != nullptr;
  for (const Driver& driver :
       {first, is_known ? probe().driver : load_libcuda("", root.path()).driver}) {
    CHECK(driver.state == DriverState::ready);
    CHECK(driver.source == DriverSource::known_place);
    CHECK_HAS(driver.path.value(), "opengl-driver");
    CHECK_HAS(driver.reason, "own loader may miss it");
  }
}

}  // namespace cuprobe::test
