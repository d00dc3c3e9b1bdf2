// Files that a build tool changed after nvcc had made them.
#include "helpers/builder.hpp"
#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

/// A library whose first unit is a device link, and whose others are its objects.
Binary linked_from(const std::vector<std::string>& link_and_objects) {
  Binary binary = binary_of(link_and_objects);
  for (Container& container : binary.containers) container.role = Role::relocatable;
  binary.containers[0].role = Role::linked;
  return binary;
}

}  // namespace

TEST_SUITE_BEGIN("compat");

TEST_CASE("objects that were pruned after their link run through its cubin") {
  const Binary pruned = linked_from({"sm_75 sm_80", "compute_90", "compute_90"});
  CHECK(verdict(assess(pruned, platform("T4"))) == "native");
  CHECK(verdict(assess(pruned, platform("H100"))) == "jit");
  CHECK(assess(pruned, platform("V100")).cuda_error == 500);
}

TEST_CASE("beside an object that the link holds, another may have been left out") {
  const auto on_t4 = [](const std::string& other) {
    return assess(linked_from({"sm_75 sm_80", "sm_75 sm_80", other}), platform("T4"));
  };
  CHECK(on_t4("sm_80").cuda_error == 500);
  CHECK(on_t4("compute_80").undecided);
}

TEST_CASE("PTX is judged by its text as well as its header, however it is stored") {
  for (const Compression compression : {Compression::none, Compression::lz4, Compression::zstd}) {
    for (const std::size_t name_bytes : {1, 100'000}) {
      Entry ptx{target_named("compute_90"), compression};
      ptx.kernel = std::string(name_bytes, 'k');
      ptx.text_target = "sm_90a";
      const std::string unit = container_of(bytes_of(ptx) + bytes_of({target_named("sm_80")}));
      const Binary binary = must(inspect(container_for("sm_80 compute_90").append(unit + unit)));
      CHECK(verdict(assess(binary, platform("H100"))) == "jit");
      const Assessment later = assess(binary, platform("RTX 5090"));
      CHECK(later.units.fails == 2);
      CHECK(later.cuda_error == 218);
      CHECK_FALSE(later.passed);
    }
  }
}

TEST_CASE("loose code that the driver picks and cannot compile fails its file") {
  Binary binary = binary_of({"sm_80 compute_90", "sm_80 compute_90"});
  Container& loose = binary.containers[1];
  loose.role = Role::loose;
  loose.images[1].target.suffix = Suffix::architecture_in_text;
  CHECK_FALSE(assess(binary, platform("B200")).passed);
  loose.images.erase(loose.images.begin());  // Now it is plainly for Hopper alone.
  CHECK(assess(binary, platform("B200")).passed);
}

TEST_CASE("old loose code does not let a CUDA 13 library pass on an older driver") {
  Binary binary = binary_of({"sm_90", "sm_75"});
  binary.containers[0].role = Role::loose;
  binary.containers[0].images[0].toolkit_major = 11;
  binary.containers[1].images[0].has_code = false;
  binary.containers[1].images[0].toolkit_major = 13;
  CHECK(assess_units(binary, platform("H100", "550")).cause == Cause::runtime_too_new);
  CHECK(assess(binary, platform("H100", "580")).passed);
}

TEST_CASE("junk in the reserved section header is no damage") {
  std::string bytes = read_file(fixture("programs/bin/native"));
  std::uint64_t sections = 0;
  std::memcpy(&sections, &bytes[0x28], sizeof sections);
  put<std::uint32_t>(bytes, sections + 4, 4);
  put<std::uint64_t>(bytes, sections + 24, 1 << 26);
  put<std::uint64_t>(bytes, sections + 32, 208);
  CHECK(runs_natively(must(inspect(bytes)), platform("H100")));
}

TEST_SUITE_END();

}  // namespace cuprobe::test
