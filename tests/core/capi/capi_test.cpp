#include <memory>

#include <cuprobe/cuprobe.h>

#include "helpers/check.hpp"
#include "helpers/system.hpp"

namespace cuprobe::test {
namespace {

using Record = std::unique_ptr<cuprobe_record, decltype(&cuprobe_record_free)>;
using Options = std::unique_ptr<cuprobe_options, decltype(&cuprobe_options_free)>;

template <class Call, class... Arguments>
Record record_from(Call call, Arguments... arguments) {
  cuprobe_record* record = nullptr;
  if (call(arguments..., &record) != CUPROBE_OK) throw std::runtime_error(cuprobe_last_error());
  return {record, &cuprobe_record_free};
}

Options options_for(const FakeMachine& fake) {
  cuprobe_options* options = nullptr;
  REQUIRE(cuprobe_options_new(&options) == CUPROBE_OK);
  cuprobe_options_set_driver_path(options, fake.options().driver_path.c_str());
  return {options, &cuprobe_options_free};
}

std::string text(const Record& record, const char* key) {
  const char* value = nullptr;
  return cuprobe_get_string(record.get(), key, &value) == CUPROBE_OK ? value : cuprobe_last_error();
}

template <class Call, class... Arguments>
std::string text_from(Call call, Arguments... arguments) {
  char* out = nullptr;
  if (call(arguments..., &out) != CUPROBE_OK) throw std::runtime_error(cuprobe_last_error());
  std::string copy = out;
  cuprobe_string_free(out);
  return copy;
}

std::int64_t number(const Record& record, const char* key) {
  std::int64_t value = -1;
  cuprobe_get_int(record.get(), key, &value);
  return value;
}

Record jit_program() {
  return record_from(cuprobe_inspect_file, fixture("programs/bin/default_12").c_str());
}

}  // namespace

TEST_SUITE_BEGIN("capi");

TEST_CASE("a machine is read by its JSON keys") {
  const FakeMachine fake;
  const Record machine = record_from(cuprobe_probe_isolated, options_for(fake).get());
  CHECK(text(machine, "driver.state") == "ready");

  std::size_t count = 0;
  CHECK(cuprobe_get_count(machine.get(), "devices", &count) == CUPROBE_OK);
  CHECK(count == 1);
  std::int64_t number = 0;
  CHECK(cuprobe_get_int(machine.get(), "devices.0.attributes.warp_size", &number) == CUPROBE_OK);
  CHECK(number == 32);
  double bandwidth = 0;
  cuprobe_get_double(machine.get(), "devices.0.peak_bandwidth_gbs", &bandwidth);
  CHECK(bandwidth == doctest::Approx(3352.32));
  const char* json = nullptr;
  REQUIRE(cuprobe_to_json(machine.get(), &json) == CUPROBE_OK);
  CHECK(machines_from_json(json));

  CHECK(cuprobe_get_int(machine.get(), "driver.cuda_error", &number) == CUPROBE_NOT_KNOWN);
  for (const char* key : {"devices.1.sm_count", "devices.x", "driver.state", "", "nope"}) {
    CHECK(cuprobe_get_int(machine.get(), key, &number) == CUPROBE_INVALID_ARGUMENT);
  }
  CHECK_HAS(cuprobe_last_error(), "nope");
  CHECK(number == 32);
}

TEST_CASE("single devices, and the deadline") {
  const FakeMachine fake;
  const Options options = options_for(fake);
  CHECK(text(record_from(cuprobe_query_device, 0, options.get()), "architecture") == "Hopper");
  CHECK(text(record_from(cuprobe_current_device, options.get()), "compute_capability") == "9.0");
  CHECK_THROWS_WITH(record_from(cuprobe_query_device, 1, options.get()),
                    doctest::Contains("no device 1"));

  const FakeMachine hanging({R"({"cuInit": "hang"})"});
  const Options impatient = options_for(hanging);
  cuprobe_options_set_timeout_ms(impatient.get(), 100);
  CHECK(text(record_from(cuprobe_probe_isolated, impatient.get()), "driver.state") == "timed_out");
}

TEST_CASE("a device is a plain struct") {
  const FakeMachine fake({"{}", {"{}", gpu_patch("Orin", {8, 7}, 0)}});
  const Options options = options_for(fake);
  int count = -1;
  CHECK(cuprobe_device_count(options.get(), &count) == CUPROBE_OK);
  CHECK(count == 2);

  cuprobe_device_info info{sizeof info};
  REQUIRE(cuprobe_get_device_info(0, options.get(), &info) == CUPROBE_OK);
  const Device h100 = must(query_device(0, fake.options()));
  CHECK(std::string(info.name) == "NVIDIA H100 80GB HBM3");
  CHECK(std::string(info.uuid) == h100.uuid);
  CHECK(std::vector{info.index, info.sm, info.sm_count, info.core_clock_khz, info.memory_clock_khz,
                    info.memory_bus_width_bits, info.driver_version, info.runtime_version} ==
        std::vector{0, 90, 132, *h100.core_clock_khz, *h100.memory_clock_khz, 5120, 13000, -1});
  CHECK((info.total_memory_bytes >> 30) == 79);
  CHECK(info.peak_bandwidth_gbs == doctest::Approx(3352.32));

  fake.make_current(1);
  REQUIRE(cuprobe_get_device_info(-1, options.get(), &info) == CUPROBE_OK);
  CHECK(std::vector{info.index, info.sm, info.sm_count} == std::vector{1, 87, -1});
  for (const int index : {-2, 2}) {
    CHECK(cuprobe_get_device_info(index, options.get(), &info) == CUPROBE_INVALID_ARGUMENT);
  }
}

TEST_CASE("nothing is written past the size that the caller gives") {
  const FakeMachine fake;
  const Options options = options_for(fake);
  cuprobe_device_info info{};
  CHECK(cuprobe_get_device_info(0, options.get(), &info) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_get_device_info(0, options.get(), nullptr) == CUPROBE_INVALID_ARGUMENT);
  info.size = offsetof(cuprobe_device_info, name);
  CHECK(cuprobe_get_device_info(0, options.get(), &info) == CUPROBE_OK);
  CHECK(
      (info.sm == 90 && info.name[0] == '\0' && info.size == offsetof(cuprobe_device_info, name)));
}

TEST_CASE("a driver without a GPU has no devices, and still has its symbols") {
  const FakeMachine fake({R"({"cuInit": 100})"});
  const Options options = options_for(fake);
  int count = -1;
  CHECK((cuprobe_device_count(options.get(), &count) == CUPROBE_OK && count == 0));
  cuprobe_device_info info{sizeof info};
  CHECK(cuprobe_get_device_info(0, options.get(), &info) == CUPROBE_UNAVAILABLE);
  CHECK(cuprobe_driver_symbol("cuInit", options.get()) != nullptr);
  CHECK(cuprobe_driver_symbol(nullptr, options.get()) == nullptr);
  CHECK(cuprobe_driver_symbol("cuAbsent", options.get()) == nullptr);
  CHECK_HAS(cuprobe_last_error(), "cuAbsent");
  cuprobe_options_set_driver_path(options.get(), "/absent/libcuda.so.1");
  CHECK(cuprobe_driver_symbol("cuInit", options.get()) == nullptr);
}

TEST_CASE("a program without device code has no targets") {
  CHECK(text_from(cuprobe_compiled_targets).empty());
}

TEST_CASE("targets, verdicts and the header line") {
  const FakeMachine fake;
  const Options options = options_for(fake);
  const Record binary = jit_program();
  CHECK(text(binary, "cubin.0") == "sm_52");
  CHECK(text(record_from(cuprobe_assess, binary.get(), "M40", nullptr, 0), "verdict") == "native");

  const Record machine = record_from(cuprobe_probe, options.get());
  const Record result =
      record_from(cuprobe_assess_device, binary.get(), machine.get(), 0, CUPROBE_REQUIRE_NATIVE);
  CHECK(text(result, "verdict") == "jit");
  std::int64_t passed = 1;
  cuprobe_get_int(result.get(), "passed", &passed);
  CHECK(passed == 0);

  char* line = nullptr;
  REQUIRE(cuprobe_header_line(binary.get(), options.get(), &line) == CUPROBE_OK);
  CHECK_HAS(line, "running via PTX JIT");
  cuprobe_string_free(line);
}

TEST_CASE("a diagnosis serves as a machine") {
  const FakeMachine fake;
  const Options options = options_for(fake);
  const Record doctor = record_from(cuprobe_diagnose, nullptr, CUPROBE_HIDE_UUIDS, options.get());
  CHECK(text(doctor, "kind") == "doctor");
  CHECK_HAS(text(doctor, "devices.0.uuid"), "not known");
  CHECK_HAS(text_from(cuprobe_header_line_for, jit_program().get(), doctor.get(), 0), "PTX JIT");
  CHECK_HAS(text_from(cuprobe_to_text, doctor.get()), "H100");
  int version = 0;
  CHECK(cuprobe_driver_version(options.get(), &version) == CUPROBE_OK);
  CHECK(version == 13000);
}

TEST_CASE("saved machines and named ones") {
  const std::string saved = read_file(fixture("saved/schema_1.json"));
  const Record list = record_from(cuprobe_read_saved_machines, saved.data(), saved.size());
  const Record machine = record_from(cuprobe_get_element, list.get(), 0);
  CHECK(text(machine, "devices.0.name") == text(list, "machines.0.devices.0.name"));
  CHECK(number(list, "nodes.0.machine") == 0);
  CHECK_THROWS(record_from(cuprobe_get_element, list.get(), 1));
  const Record process = record_from(cuprobe_assess_process, 0, machine.get(), 0, 0);
  CHECK(number(process, "modules.0.passed") >= 0);

  CHECK(text(record_from(cuprobe_parse_gpus, "T4, H100"), "gpus.1.compute_capability") == "9.0");
  CHECK(number(record_from(cuprobe_parse_drivers, "12.4"), "drivers.0.release") == 550);
}

TEST_CASE("kernels, units and streams") {
  const std::string path = fixture("programs/bin/cubin_too_old");
  const Record binary = record_from(cuprobe_inspect_file, path.c_str());
  const char* contents = nullptr;
  const Record details = record_from(cuprobe_get_details, binary.get());
  cuprobe_to_json(details.get(), &contents);
  CHECK_HAS(contents, "\"_Z");
  const Record result = record_from(cuprobe_assess, binary.get(), "H100", nullptr, 0);
  CHECK(text(record_from(cuprobe_get_details, result.get()), "unit_verdicts.0.cause") ==
        "no_image");
  CHECK_HAS(text_from(cuprobe_to_text, result.get()), "fails: ");
  CHECK(text_from(cuprobe_printable, "\x1b") == printable("\x1b"));
  CHECK(text_from(cuprobe_format_bytes, 1024) == format_bytes(1024));

  std::string rest = container_for("sm_80");
  const auto read = [](char* buffer, std::size_t size, void* user_data) {
    auto& bytes = *static_cast<std::string*>(user_data);
    const std::size_t count = bytes.copy(buffer, size);
    bytes.erase(0, count);
    return count;
  };
  CHECK(text(record_from(cuprobe_inspect_stream, read, &rest, "pipe", 0), "cubin.0") == "sm_80");
  const Record modules = record_from(cuprobe_inspect_process, 0, 0);
  CHECK(text(record_from(cuprobe_get_element, modules.get(), 0), "path") ==
        text(modules, "files.0.path"));
  CHECK(text(record_from(cuprobe_find_dependencies, path.c_str()), "dependencies.0.needed_by") ==
        path);
}

TEST_CASE("contexts and the driver's word" *
          doctest::skip(std::string(kDriverName) != "libcuda.so.1")) {
  const FakeMachine fake({"{}", {R"({"free_memory": 7})"}});
  const Options options = options_for(fake);
  cuprobe_options_set_try_contexts(options.get(), 1);
  const Record machine = record_from(cuprobe_probe_isolated, options.get());
  CHECK(number(machine, "contexts.0.free_memory_bytes") == 7);
  const Record binary = record_from(cuprobe_inspect_file, fixture("programs/bin/native").c_str());
  const Record answer =
      record_from(cuprobe_ask_driver, binary.get(), machine.get(), 0, 0, options.get());
  CHECK(number(answer, "confirmation.agreed") > 0);
}

TEST_CASE("every wrong call is a status and a message") {
  const Record binary = jit_program();
  cuprobe_record* out = binary.get();
  CHECK(cuprobe_inspect_file("/no/such/file", &out) == CUPROBE_UNREADABLE);
  CHECK(out == nullptr);
  CHECK_HAS(cuprobe_last_error(), "/no/such/file");
  CHECK(cuprobe_inspect_buffer(container_for("sm_80").data(), 100, &out) == CUPROBE_DAMAGED);
  CHECK(cuprobe_inspect_buffer(nullptr, 100, &out) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_inspect_file(nullptr, &out) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_inspect_self(nullptr) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_assess(nullptr, "H100", nullptr, 0, &out) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_assess(binary.get(), "H1", nullptr, 0, &out) == CUPROBE_INVALID_ARGUMENT);
  CHECK(cuprobe_assess_device(binary.get(), binary.get(), 0, 0, &out) == CUPROBE_INVALID_ARGUMENT);
  cuprobe_record_free(nullptr);
}

TEST_CASE("the log callback gets its user data") {
  std::string log;
  const auto append = [](cuprobe_log_level, const char* line, void* user_data) {
    *static_cast<std::string*>(user_data) += line;
  };
  cuprobe_set_log_callback(append, &log, CUPROBE_LOG_DEBUG);
  record_from(cuprobe_assess, jit_program().get(), "H100", "13.0", 0);
  cuprobe_set_log_callback(nullptr, nullptr, CUPROBE_LOG_OFF);
  CHECK_HAS(log, "compute_52");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
