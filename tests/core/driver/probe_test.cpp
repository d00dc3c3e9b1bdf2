#include <sstream>
#include <thread>

#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

Device only_device(const MachineSpec& spec) {
  const FakeMachine fake(spec);
  return must(query_device(0, fake.options()));
}

MachineSpec two_unlike_cards() {
  return {"{}", {R"({"peers": [1]})", gpu_patch("Tesla T4", {7, 5}, 40)}};
}

}  // namespace

TEST_SUITE_BEGIN("driver");

TEST_CASE("an H100's recording gives its record") {
  const FakeMachine fake;
  const Machine machine = probe(fake.options());
  CHECK(machine.driver.state == DriverState::ready);
  CHECK(machine.driver.version == CudaVersion{13, 0});
  CHECK(machine.driver.module_loading == ModuleLoading::lazy);
  CHECK(machine.driver.path == fake.options().driver_path);
  CHECK(fake.contexts_created() == 0);

  REQUIRE(machine.devices.size() == 1);
  const Device& device = machine.devices[0];
  CHECK(device.uuid == "GPU-0a4b0069-0005-0203-8a0b-0c0d0e0f1011");
  CHECK(device.pci_bus_id == "0000:00:06.0");
  CHECK(device.architecture == "Hopper");
  CHECK(device.total_cores == 132 * 128);
  CHECK(device.total_memory_bytes == 85017493504U);
  CHECK(device.peak_bandwidth_gbs.value() == doctest::Approx(3352.32));
  CHECK(device.compute_mode == ComputeMode::shared);
  CHECK(device.max_block_size == std::array{1024, 1024, 64});
  CHECK(device.attributes.at("max_threads_per_block") == 1024);
  CHECK_FALSE(device.runtime_version);

  std::ostringstream line;
  line << device;
  CHECK(line.str() ==
        "NVIDIA H100 80GB HBM3 (device 0, sm_90, 132 SMs, 79.2 GiB, ~3352 GB/s peak, driver 13.0)");
}

TEST_CASE("an H200's recording gives its record") {
  const Device device = only_device({"{}", {"{}"}, "h200"});
  CHECK(device.name == "NVIDIA H200");
  CHECK(device.total_memory_bytes > std::uint64_t{139} << 30);
}

TEST_CASE("two unlike cards are never mixed") {
  const FakeMachine fake(two_unlike_cards());
  CHECK(must(query_device(1, fake.options())).total_cores == 40 * 64);
  CHECK(must(query_device(0, fake.options())).sm_count == 132);
  CHECK(must(query_device(0, fake.options())).peers == std::vector{1});
  CHECK(must(query_device(1, fake.options())).peers == std::vector<int>{});
  for (const int index : {2, -1}) {
    CHECK(error_of(query_device(index, fake.options())).code == ErrorCode::invalid_argument);
  }
}

TEST_CASE("the current device follows the calling thread") {
  const FakeMachine fake(two_unlike_cards());
  CHECK(must(current_device(fake.options())).index == 0);
  fake.make_current(1);
  CHECK(must(current_device(fake.options())).name == "Tesla T4");
  std::thread([&] { CHECK(must(current_device(fake.options())).index == 0); }).join();
  fake.make_current(0);
  CHECK(must(current_device(fake.options())).index == 0);
  CHECK(fake.contexts_created() == 0);
}

TEST_CASE("an integrated GPU gets no bandwidth figure") {
  const Device device = only_device({"{}", {R"({"cuDeviceGetAttribute": {"18": 1}})"}});
  CHECK(device.integrated == true);
  CHECK_FALSE(device.peak_bandwidth_gbs);
}

TEST_CASE("a GPU newer than our tables loses only what the tables give") {
  const Device device = only_device({"{}", {gpu_patch("Future", {15, 0})}});
  CHECK(device.compute_capability == Capability{15, 0});
  CHECK(device.sm_count == 100);
  CHECK_FALSE(device.architecture);
  CHECK_FALSE(device.total_cores);
}

TEST_CASE("an old driver loses only the fields that it lacks") {
  const FakeMachine fake({"{}", {R"({"cuDeviceGetAttribute": {"36": null}})"}, "h100", "old"});
  const Machine machine = probe(fake.options());
  CHECK_FALSE(machine.driver.module_loading);
  const Device device = must(current_device(fake.options()));
  CHECK_FALSE(device.uuid);
  CHECK_FALSE(device.memory_clock_khz);
  CHECK_FALSE(device.peak_bandwidth_gbs);
  CHECK(device.attributes.count("memory_clock_rate") == 0);
  CHECK(device.sm_count == 132);
}

TEST_CASE("each failure is a state with a reason") {
  struct Case {
    MachineSpec spec;
    DriverState state;
    std::optional<int> code;
    const char* reason;
  };
  const Case cases[] = {
      {{R"({"stub": true})"}, DriverState::stub, 34, "stub"},
      {{R"({"cuInit": 100})"}, DriverState::no_devices, 100, "NO_DEVICE"},
      {{R"({"cuInit": 803})"}, DriverState::init_failed, 803, "SYSTEM_DRIVER_MISMATCH"},
      {{R"({"cuInit": 12345})"}, DriverState::init_failed, 12345, "12345"},
      {{"{}", {}}, DriverState::no_devices, {}, "no GPU"},
      {{"{}", {}, "h100", "incomplete"}, DriverState::unloadable, {}, "cuDeviceGetCount"},
  };
  for (const Case& row : cases) {
    const FakeMachine fake(row.spec);
    for (const Machine& machine : {probe_isolated(fake.options()), probe(fake.options())}) {
      CHECK(machine.driver.state == row.state);
      CHECK(machine.driver.cuda_error == row.code);
      CHECK_HAS(machine.driver.reason, row.reason);
      CHECK(machine.devices.empty());
    }
    CHECK(error_of(query_device(0, fake.options())).code == ErrorCode::unavailable);
  }
}

TEST_CASE("a missing libcuda is not installed, and an empty one is unloadable") {
  const Scratch folder;
  CHECK(probe({folder.path() + "/libcuda.so.1"}).driver.state == DriverState::not_installed);
  CHECK(probe({folder.write("libcuda.so.1", "")}).driver.state == DriverState::unloadable);
}

TEST_CASE("the option outranks the variable") {
  const FakeMachine by_option;
  const FakeMachine by_variable({R"({"cuInit": 100})"});
  const Variable set("CUPROBE_LIBCUDA", by_variable.options().driver_path);
  CHECK(probe().driver.state == DriverState::no_devices);
  CHECK(probe(by_option.options()).driver.state == DriverState::ready);
}

TEST_CASE("the driver's version needs no cuInit") {
  const FakeMachine fake;
  CHECK(must(driver_version(fake.options())) == CudaVersion{13, 0});
  CHECK_FALSE(fake.is_initialised());
}

TEST_CASE("whether this process has initialised CUDA") {
  const FakeMachine fake;
  CHECK_FALSE(is_cuda_initialised(fake.options()));
  must(driver_version(fake.options()));
  CHECK_FALSE(is_cuda_initialised(fake.options()));
  probe(fake.options());
  CHECK(is_cuda_initialised(fake.options()));

  const FakeMachine stub({R"({"stub": true})"});
  probe(stub.options());
  CHECK_FALSE(is_cuda_initialised(stub.options()));
}

TEST_CASE("a MIG slice has its own UUID, and never its card's") {
  const std::string name = R"("cuDeviceGetName": "NVIDIA H100 80GB HBM3 MIG 1g.10gb")";
  const std::string own = R"("cuDeviceGetUuid_v2": "a65afc8850b55ccfb0a8f93b3247ae9e")";
  const auto uuid = [](const std::string& keys) {
    return only_device({"{}", {'{' + keys + '}'}}).uuid;
  };
  CHECK(uuid(own) == "MIG-a65afc88-50b5-5ccf-b0a8-f93b3247ae9e");
  CHECK(uuid(name + ',' + own + R"(, "cuDeviceGetUuid": null)") == uuid(own));
  CHECK(uuid(name) == "MIG-0a4b0069-0005-0203-8a0b-0c0d0e0f1011");
  CHECK_FALSE(uuid(name + R"(, "cuDeviceGetUuid_v2": null)"));
}

TEST_CASE("value() gives the value, or throws the error") {
  const FakeMachine fake;
  CHECK(query_device(0, fake.options()).value().sm_count == 132);
  CHECK_THROWS_WITH_AS(query_device(1, fake.options()).value(), doctest::Contains("no device 1"),
                       std::runtime_error);
}

TEST_CASE("every enumerator prints its name") {
  std::ostringstream out;
  const auto print = [&](auto... values) { ((out << values << ' '), ...); };
  print(Compression::zstd, Role::bare, Format::other, ImageKind::lto, Suffix::architecture,
        Cause::no_image, Verdict::unknown, Concern::rejected, ComputeMode::prohibited,
        ErrorCode::unavailable, LogLevel::off, DriverState::crashed, ModuleLoading::lazy,
        DriverSource::known_place, Severity::note, Refusal::code_may_not_run);
  CHECK(out.str() ==
        "zstd bare other lto architecture no_image unknown rejected prohibited unavailable off "
        "crashed lazy known_place note code_may_not_run ");
}

TEST_CASE("the version macros agree with the library") {
  static_assert(CUPROBE_VERSION_NUMBER >= 10000);
  CHECK(std::to_string(CUPROBE_VERSION_MAJOR) + '.' + std::to_string(CUPROBE_VERSION_MINOR) + '.' +
            std::to_string(CUPROBE_VERSION_PATCH) ==
        library_version());
}

TEST_CASE("launch limits, flattened beyond three dimensions") {
  const Device device = only_device({});
  const LaunchLimits<3> cube = launch_limits<3>(device).value();
  CHECK(cube.max_grid_size == std::array<std::uint64_t, 3>{2147483647, 65535, 65535});
  CHECK(cube.max_blocks == std::uint64_t{2147483647} * 65535 * 65535);
  const LaunchLimits<5> flat = launch_limits<5>(device).value();
  CHECK(flat.max_block_size[4] == 1024);
  CHECK(flat.max_blocks == 2147483647);
  CHECK_FALSE(total_blocks(flat.max_grid_size));
  CHECK_FALSE(launch_limits<1>(Device{}));
}

TEST_CASE("a flag is tested by its value, and compares as an optional does") {
  const Device h100 = must(query_device(0, FakeMachine().options()));
  for (const Flag no : {h100.integrated, h100.kernel_time_limit}) {
    CHECK((!no && no == false && no != true && no.has_value() && !no.value_or(true) && !*no));
  }
  for (const Flag yes : {h100.concurrent_kernels, h100.ecc_enabled, h100.unified_addressing,
                         h100.managed_memory, h100.can_map_host_memory}) {
    CHECK((yes && true == yes && yes.value() && yes != h100.integrated));
  }
  const Flag unknown = Device().integrated;
  const std::optional<bool> copy = unknown;
  CHECK((!unknown && unknown != false && unknown != true && unknown == std::nullopt));
  CHECK((!copy.has_value() && copy == unknown && unknown == copy && copy != h100.integrated));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
