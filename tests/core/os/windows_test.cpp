#include <algorithm>

#include "helpers/check.hpp"
#include "helpers/system.hpp"

namespace cuprobe::test {
namespace {

/// A plug-in that imports libkernels.dll, which holds PTX for compute_80.
std::string write_dependent(const Scratch& folder) {
  return folder.write("größe/dependent.dll", read_file(CUPROBE_DEPENDENT_DLL));
}

std::string write_kernels(const Scratch& folder, const std::string& place) {
  return folder.write(place + "/LibKernels.DLL", read_file(CUPROBE_PLUGIN));
}

}  // namespace

TEST_SUITE_BEGIN("os");

TEST_CASE("a driver that hangs is given up at the deadline, and another can still be probed") {
  const FakeMachine hanging({R"({"cuInit": "hang"})"});
  ProbeOptions options = hanging.options();
  options.timeout = std::chrono::milliseconds(500);
  CHECK(probe_isolated(options).driver.state == DriverState::timed_out);

  const FakeMachine healthy;
  const Machine machine = probe_isolated(healthy.options());
  CHECK(healthy.is_initialised());
  CHECK(to_json(machine) == to_json(probe(healthy.options())));
}

TEST_CASE("what needs a child process is unknown, and the host gets no context") {
  const FakeMachine fake;
  IsolatedOptions more;
  more.try_contexts = true;
  CHECK_HAS(probe_isolated(fake.options(), more).contexts.at(0).reason, "Linux");
  const Binary code = must(inspect_file(CUPROBE_PLUGIN));
  const Device device = must(query_device(0, fake.options()));
  CHECK(error_of(ask_driver(code, device, {}, fake.options())).code == ErrorCode::unavailable);
  CHECK(fake.contexts_created() == 0);
}

TEST_CASE("a path may have backslashes, and a device is no file") {
  const Scratch folder;
  std::string path = write_kernels(folder, "核");
  std::replace(path.begin(), path.end(), '/', '\\');
  CHECK(has_device_code(must(inspect_file(path))));
  CHECK(error_of(inspect_file("NUL")).code == ErrorCode::unreadable);
}

TEST_CASE("the header line judges a loaded DLL, and names it") {
  const Scratch folder;
  const FakeMachine fake;
  void* library = load_library(write_kernels(folder, "核"));
  const std::string line = header_line(fake.options());
  unload_library(library);
  CHECK_HAS(line, "PTX JIT");
  CHECK_HAS(line, "LibKernels.DLL");
  CHECK_HAS(header_line(fake.options()), "no device code");
}

TEST_CASE("a plug-in is refused until the DLL that it imports is where Windows looks") {
  const Scratch folder;
  const FakeMachine fake;
  const std::string plugin = write_dependent(folder);
  const std::string kernels = write_kernels(folder, "elsewhere");
  const Variable no_path("PATH", "");
  const BackendChoice refused = choose_backend(plugin, fake.options());
  CHECK_FALSE(refused.usable);
  CHECK_HAS(refused.message, "libkernels.dll");

  const auto is_usable_by_jit = [&] {
    const BackendChoice choice = choose_backend(plugin, fake.options());
    return choice.usable && choice.needs_jit;
  };
  SUBCASE("beside it") {
    write_kernels(folder, "größe");
    CHECK(is_usable_by_jit());
  }
  SUBCASE("on PATH") {
    const Variable path("PATH", "C:\\nowhere;\"" + folder.path() + "/elsewhere\"");
    CHECK(is_usable_by_jit());
  }
  SUBCASE("loaded already") {
    void* library = load_library(kernels);
    CHECK(is_usable_by_jit());
    unload_library(library);
  }
}

TEST_CASE("a program and a Linux library are no plug-ins") {
  const FakeMachine fake;
  CHECK_FALSE(choose_backend(must(inspect_self()).path, fake.options()).usable);
  CHECK_FALSE(choose_backend(fixture("programs/bin/native"), fake.options()).usable);
}

TEST_CASE("a DLL that is cut anywhere gives its imports or an error") {
  const Scratch folder;
  const std::string whole = read_file(CUPROBE_DEPENDENT_DLL);
  const std::size_t count = must(find_dependencies(write_dependent(folder))).size();
  CHECK(count > 1);
  for (std::size_t size = 1024; size < whole.size(); size += 512) {
    const auto found = find_dependencies(folder.write("cut.dll", whole.substr(0, size)));
    CHECK((found ? found->size() == count : found.error().code == ErrorCode::damaged));
  }
}

TEST_SUITE_END();

}  // namespace cuprobe::test
