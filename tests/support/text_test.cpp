#include <sstream>

#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("support");

TEST_CASE("control characters and invalid UTF-8 are escaped, and other text is kept") {
  CHECK(printable("a\x1b[0m\n") == "a\\x1b[0m\\x0a");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");  // A one-character escape sequence.
  CHECK(printable("\xFF\xC3") == "\\xff\\xc3");
  CHECK(printable("größe/核") == "größe/核");
}

TEST_CASE("sizes are readable") {
  CHECK(format_bytes(512) == "512 B");
  CHECK(format_bytes(49152) == "48 KiB");
  CHECK(format_bytes(85017493504) == "79.2 GiB");
}

TEST_CASE("names are demangled where they can be") {
  CHECK(demangle("_Z5scalePfi") == "scale(float*, int)");
  CHECK(demangle("i") == "i");
  CHECK(demangle("_Zbroken") == "_Zbroken");
  CHECK(demangle("_Z1f" + std::string(100000, 'P') + "i").size() < 200000);
}

TEST_CASE("a callback hears each step, at its level") {
  const FakeMachine fake({R"({"cuInit": 803})"});
  const auto log_of = [&](LogLevel level) {
    std::string log;
    set_log_callback([&](LogLevel, std::string_view line) { (log += line) += '\n'; }, level);
    probe(fake.options());
    assess(binary_of({"sm_80 sm_90"}), platform("H100"));
    set_log_callback({});
    return log;
  };
  const std::string log = log_of(LogLevel::debug);
  for (const char* part : {"tried", "resolved cuInit", "803", "sm_90", "sm_80"})
    CHECK_HAS(log, part);
  CHECK(log_of(LogLevel::info).find("resolved") == std::string::npos);
  CHECK(log_of(LogLevel::off).empty());
}

TEST_CASE("the log says which libcuda was loaded, or why none was") {
  const auto log_of = [](const ProbeOptions& options, LogLevel level) {
    std::string log;
    set_log_callback([&](LogLevel, std::string_view line) { (log += line) += '\n'; }, level);
    (void)driver_version(options);
    set_log_callback({});
    return log;
  };
  const FakeMachine fake;
  CHECK_HAS(log_of(fake.options(), LogLevel::debug), ": loaded ");
  CHECK_HAS(log_of({"/absent/libcuda.so.1"}, LogLevel::info), "is not there");
}

TEST_CASE("versions and targets print") {
  std::ostringstream out;
  out << Capability{10, 0} << ' ' << CudaVersion{12, 4} << ' ' << PtxVersion{8, 7} << ' '
      << Target{ImageKind::ptx, {9, 0}, Suffix::architecture};
  CHECK(out.str() == "10.0 12.4 8.7 compute_90a");
}

TEST_CASE("a callback that throws or calls back in does no harm") {
  const FakeMachine fake;
  set_log_callback([](LogLevel, std::string_view) {
    assess(binary_of({"sm_80"}), platform("A100"));
    throw std::runtime_error("the host's own");
  });
  CHECK(probe(fake.options()).devices.size() == 1);
  set_log_callback({});
}

TEST_SUITE_END();

}  // namespace cuprobe::test
