// The calls that join a file and a machine.
#include "helpers/check.hpp"
#include "helpers/system.hpp"

namespace cuprobe::test {
namespace {

std::string program(const std::string& name) { return fixture("programs/bin/" + name); }

std::string brackets(const std::string& name, const ProbeOptions& options) {
  const std::string line = header_line(inspect_file(program(name)), options);
  return line.substr(line.find('['));
}

BackendChoice choose(const std::string& content, const FakeMachine& fake) {
  const Scratch folder;
  return choose_backend(folder.write("kernels", content), fake.options());
}

Confirmation confirm(const std::string& targets, const MachineSpec& spec) {
  const Scratch folder;
  const FakeMachine fake(spec);
  const Binary binary = must(inspect_file(folder.write("code.fatbin", container_for(targets))));
  const Device device = probe_isolated(fake.options()).devices.at(0);
  Confirmation confirmation = must(ask_driver(binary, device, {}, fake.options()));
  CHECK(fake.contexts_created() == 0);
  return confirmation;
}

}  // namespace

TEST_SUITE_BEGIN("process");

TEST_CASE("the header line") {
  const FakeMachine fake;
  ProbeOptions options = fake.options();
  options.runtime = [](int* version) {
    *version = 12040;
    return 0;
  };
  CHECK(header_line(inspect_file(program("default_12")), options) ==
        "NVIDIA H100 80GB HBM3 (device 0, sm_90, 132 SMs, 79.2 GiB, ~3352 GB/s peak, driver 13.0, "
        "runtime 12.4) [WARNING: compiled for sm_52, NOT sm_90: running via PTX JIT]");
  CHECK(brackets("native", options) == "[compiled for sm_90]");
  CHECK(brackets("many_archs", options) == "[compiled for sm_90]");
  CHECK_HAS(brackets("cubin_too_old", options), "[ERROR: compiled for sm_80, NOT sm_90");
  CHECK_HAS(brackets("one_unit_stale", options), "second_kernel");
  CHECK_HAS(brackets("missing", options), "unknown");
  const Variable forced("CUDA_FORCE_PTX_JIT", "1");
  CHECK_HAS(brackets("native", options), "CUDA_FORCE_PTX_JIT");
}

TEST_CASE("the header line for a given device") {
  const FakeMachine fake({"{}", {"{}", gpu_patch("Tesla T4", {7, 5})}});
  const Machine machine = probe_isolated(fake.options());
  const Result<Binary> code = inspect_file(program("native"));
  CHECK(header_line(code, machine, 0) == to_string(machine.devices[0]) + " [compiled for sm_90]");
  CHECK_HAS(header_line(code, machine, 1), "[ERROR: compiled for sm_90, NOT sm_75");
  CHECK_HAS(header_line(code, machine, 2), "has no device 2");
  CHECK_FALSE(runs_natively(machine, 2));
}

TEST_CASE("the header line names the PTX that is compiled, where its targets leave that open") {
  const Machine h100 = probe(FakeMachine().options());
  const auto line = [&](const char* targets) { return header_line(binary_of({targets}), h100, 0); };
  CHECK_HAS(line("sm_86 compute_80 compute_90"),
            "sm_86, NOT sm_90: running via PTX JIT from compute_90]");
  CHECK_HAS(line("sm_70 sm_80 compute_70"), "running via PTX JIT from compute_70]");
  CHECK_HAS(line("sm_75 compute_75"), "sm_75, NOT sm_90: running via PTX JIT]");
}

TEST_CASE("units for other GPUs do not keep a file from running natively") {
  const Binary mixed = binary_of({"sm_90 sm_100", "sm_100a"});
  CHECK(assess(mixed, platform("H100")).verdict == Verdict::partial);
  CHECK(runs_natively(mixed, platform("H100")));
  CHECK_FALSE(runs_natively(binary_of({"sm_80 sm_100", "sm_90a"}), platform("H100")));
  CHECK_FALSE(runs_natively(Binary(), platform("H100")));
}

TEST_CASE("the header line names no flag of the command") {
  const FakeMachine fake;
  for (const Row& row : read_table("programs/outcomes.tsv")) {
    CHECK(brackets(row.at("name"), fake.options()).find("--") == std::string::npos);
  }
}

TEST_CASE("without a GPU the header line says why, and still names the targets") {
  const FakeMachine fake({R"({"stub": true})"});
  const std::string line = header_line(inspect_file(program("default_12")), fake.options());
  CHECK_HAS(line, "stub");
  CHECK_HAS(line, "[compiled for sm_52, compute_52]");
  CHECK(line.find('\n') == std::string::npos);
  CHECK_FALSE(runs_natively(fake.options()));
}

TEST_CASE("a back end goes to a native device before a more powerful one that needs a JIT") {
  const FakeMachine fake(
      {"{}", {gpu_patch("B200", {10, 0}, 148), gpu_patch("H20", {9, 0}, 78), "{}"}});
  const BackendChoice choice = choose(container_for("sm_90 compute_90"), fake);
  CHECK(choice.usable);
  CHECK_FALSE(choice.needs_jit);
  CHECK(choice.device.value().index == 2);
  CHECK(fake.is_initialised() == on_windows());  // There the probe runs on a thread.
  CHECK(choose(container_for("compute_80"), fake).needs_jit);
}

TEST_CASE("an unusable back end comes with the reason") {
  struct Case {
    std::string plugin;
    MachineSpec machine;
    const char* message;
  };
  const Case cases[] = {
      {container_for("sm_80"), {}, "sm_80"},
      {container_for("sm_90").substr(0, 100), {}, "cannot be read"},
      {"text", {}, "not a library"},
      {container_for("sm_90"), {R"({"cuInit": 803})"}, "803"},
      {container_for("sm_90"), {"{}", {R"({"cuDeviceGetAttribute": {"20": 2}})"}}, "H100"},
  };
  for (const Case& row : cases) {
    const BackendChoice choice = choose(row.plugin, FakeMachine(row.machine));
    CHECK_FALSE(choice.usable);
    CHECK_FALSE(choice.device);
    CHECK_HAS(choice.message, row.message);
  }
}

TEST_CASE("a back end avoids an exclusive GPU that is busy" * doctest::skip(on_windows())) {
  const std::string busy = R"({"cuDeviceGetAttribute": {"20": 3}, "cuDevicePrimaryCtxRetain": 46})";
  const std::string idle = R"({"cuDeviceGetAttribute": {"20": 3}})";
  const std::string plugin = container_for("sm_90");
  const std::string weaker = gpu_patch("H20", {9, 0}, 78);
  CHECK(choose(plugin, FakeMachine({"{}", {busy, weaker}})).device.value().index == 1);
  CHECK(choose(plugin, FakeMachine({"{}", {weaker, busy, idle}})).device.value().index == 2);

  const FakeMachine alone({"{}", {busy}});
  const BackendChoice refused = choose(plugin, alone);
  CHECK_FALSE(refused.usable);
  CHECK_HAS(refused.message, "is not free");
  probe(alone.options());  // From now on, this process may be the one that holds it.
  CHECK(choose(plugin, alone).usable);
}

// Asking the driver needs a child process.
TEST_CASE("the driver agrees" * doctest::skip(on_windows())) {
  CHECK(confirm("sm_90", {}).agreed == 1);
  CHECK(confirm("sm_80", {R"({"loads": {"80": 209}})"}).agreed == 1);
  const Confirmation jit = confirm("compute_80", {R"({"loads_without_jit": {"80": 223}})"});
  CHECK(jit.agreed == 1);
  CHECK(jit.units.jit == 1);
}

TEST_CASE("the driver settles what the rules leave open" * doctest::skip(on_windows())) {
  const std::string orin = gpu_patch("Orin", {8, 7});
  const Confirmation loads = confirm("sm_80", {"{}", {orin}});
  CHECK(loads.settled == 1);
  CHECK(verdict(loads.assessment) == "native");
  CHECK(verdict(confirm("sm_80", {R"({"loads": {"80": 209}})", {orin}}).assessment) == "fails");
}

TEST_CASE("a disagreement is reported, and the driver's word stands" *
          doctest::skip(on_windows())) {
  const Confirmation result = confirm("sm_90", {R"({"loads": {"90": 209}})"});
  CHECK(result.disagreed == 1);
  CHECK_HAS(result.disagreements.at(0), "209");
  CHECK_FALSE(result.assessment.passed);
}

TEST_CASE("a link at load time cannot be confirmed") {
  const FakeMachine fake({R"({"loads": {"80": 209}})"});
  const Confirmation result =
      must(ask_driver(must(inspect_file(program("rdc_jit"))),
                      probe_isolated(fake.options()).devices.at(0), {}, fake.options()));
  CHECK(result.disagreed == 0);
  CHECK_HAS(result.unconfirmed.at(0), "link");
  CHECK(verdict(result.assessment) == "jit");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
