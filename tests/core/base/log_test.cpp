// The log, as a host's callback hears it.
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("base");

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
  for (const char* part : {"tried", "resolved cuInit", "803", "sm_90", "sm_80"}) {
    CHECK_HAS(log, part);
  }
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
