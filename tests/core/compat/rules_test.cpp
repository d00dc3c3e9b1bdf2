// The rules that NVIDIA documents, and our own for specialised code.
#include "helpers/check.hpp"

namespace cuprobe::test {

TEST_SUITE_BEGIN("compat");

TEST_CASE("situations that users report") {
  const std::vector<Row> rows = read_table("rules/cases.tsv");
  REQUIRE_FALSE(rows.empty());
  for (const Row& row : rows) {
    INFO(row.at("name"), ": ", row.at("why"));
    const Binary binary = must(inspect_file(fixture("rules/" + row.at("name") + ".fatbin")));
    CHECK(verdict(assess(binary, platform(row.at("gpu"), row.at("driver")))) == row.at("verdict"));
  }
}

TEST_CASE("which image fits which GPU") {
  struct Case {
    std::string images, gpu, verdict;
  };
  const Case cases[] = {
      {"sm_80", "8.9", "native"},       {"sm_86", "8.0", "fails"},
      {"sm_89", "9.0", "fails"},        {"compute_89", "12.0", "jit"},
      {"compute_90", "8.9", "fails"},   {"sm_100a", "10.3", "fails"},
      {"compute_90a", "10.0", "fails"}, {"sm_100f", "10.7", "native"},
      {"sm_103f", "10.0", "fails"},     {"compute_100f", "12.0", "fails"},
      {"compute_120f", "12.1", "jit"},  {"sm_80", "8.7", "unknown"},
      {"sm_87", "8.7", "native"},       {"sm_87", "8.9", "unknown"},
      {"sm_120", "12.1", "native"},     {"compute_90", "15.0", "jit"},
      {"sm_150", "15.0", "native"},     {"sm_120", "15.0", "fails"},
  };
  for (const Case& row : cases) {
    INFO(row.images, " on ", row.gpu);
    CHECK(verdict(assess(binary_of({row.images}), platform(row.gpu))) == row.verdict);
  }
}

TEST_CASE("a doubtful cubin with PTX beside it runs either way") {
  CHECK(assess(binary_of({"sm_80 compute_80"}), platform("AGX Orin")).passed);
}

TEST_CASE("a driver too old for the GPU fails, and the oldest that would do is named") {
  const Assessment result = assess(binary_of({"compute_80"}), platform("RTX 5090", "550"));
  CHECK(verdict(result) == "fails");
  CHECK(result.oldest_driver == CudaVersion{12, 8});
  CHECK_HAS(result.fix.value().text, "12.8");
}

TEST_CASE("a CUDA 13 runtime does not start on a CUDA 12 driver") {
  const Binary binary = must(inspect_file(fixture("programs/bin/native")));
  CHECK(verdict(assess(binary, platform("H100", "12.8"))) == "fails");
  CHECK(assess(binary, platform("H100")).oldest_driver == CudaVersion{13, 0});
}

TEST_CASE("code for one other GPU is specialised, and a stale object is not") {
  const Assessment specialised = assess(binary_of({"sm_80 sm_90", "sm_100a"}), platform("H100"));
  CHECK(verdict(specialised) == "partial");
  CHECK(specialised.passed);
  CHECK(concern_of(specialised) == Concern::specialised);

  const Assessment stale = assess(
      must(inspect_file(fixture("programs/bin/stale_object_in_wide_build"))), platform("H100"));
  CHECK_FALSE(stale.passed);
  CHECK(stale.missing_kernels == std::vector<std::string>{"second_kernel()"});
  CHECK(concern_of(stale) == Concern::rejected);
}

TEST_CASE("a library that chooses for itself is judged by its widest units") {
  Binary binary = binary_of({"sm_80 sm_90 sm_120", "sm_80", "compute_80"});
  CHECK_FALSE(assess(binary, platform("H100")).passed);
  CHECK(assess(binary, platform("H100"), {false, false, true}).passed);
  binary.soname = "libcublas.so.13";
  CHECK(assess(binary, platform("H100")).passed);
  CHECK_FALSE(assess(binary, platform("H100"), {false, true, false}).passed);
  CHECK_FALSE(assess(binary, platform("11.0")).passed);  // Only the stray PTX fits.
}

TEST_CASE("of containers that a program loads by choice, one that fits is enough") {
  Binary binary = binary_of({"sm_80", "sm_90"});
  for (Container& container : binary.containers) container.role = Role::loose;
  CHECK(assess(binary, platform("H100")).passed);
  CHECK_FALSE(assess(binary, platform("B200")).passed);
}

TEST_CASE("the device runtime does not rescue a program built for another GPU") {
  Binary binary = binary_of({"sm_80", "sm_80", "sm_80 sm_90 compute_90"});
  binary.containers[0].role = Role::linked;
  binary.containers[1].role = Role::relocatable;
  binary.containers[2].role = Role::device_runtime;
  CHECK(verdict(assess(binary, platform("H100"))) == "fails");
}

TEST_CASE("LTO IR that is not linked yet is unknown") {
  const Assessment result =
      assess(must(inspect_file(fixture("samples/13.2/caller.lto.o"))), platform("A100"));
  CHECK(verdict(result) == "unknown");
  CHECK(result.undecided);
}

TEST_CASE("requiring native code rejects a JIT") {
  const Binary binary = binary_of({"compute_80"});
  CHECK(assess(binary, platform("H100")).passed);
  CHECK_FALSE(assess(binary, platform("H100"), {true, false, false}).passed);
  CHECK_FALSE(runs_natively(binary, platform("H100")));
}

TEST_CASE("the loading mode says when a JIT is felt") {
  Platform where = platform("H100");
  where.module_loading = ModuleLoading::lazy;
  CHECK_HAS(assess(binary_of({"compute_80"}), where).reason, "first launch");
  where.module_loading = ModuleLoading::eager;
  CHECK_HAS(assess(binary_of({"compute_80"}), where).reason, "start");
}

TEST_CASE("a fix is spelled for each build system") {
  const BuildFlags plain = assess(binary_of({"sm_80"}), platform("H100")).fix.value().add.value();
  CHECK(plain.nvcc == "-gencode arch=compute_90,code=sm_90");
  CHECK(plain.cmake == "90-real");
  CHECK(plain.torch == "9.0");
  CHECK(plain.toolkit == CudaVersion{11, 8});

  const BuildFlags family =
      assess(binary_of({"sm_90a sm_100a"}), platform("B300")).fix.value().add.value();
  CHECK(family.nvcc == "-gencode arch=compute_100f,code=sm_100f");
  CHECK(family.toolkit == CudaVersion{12, 9});
}

TEST_CASE("the advised target makes the code native on every known GPU") {
  for (const Architecture& architecture : known_architectures()) {
    const Platform where = platform(sm_name(architecture.compute_capability));
    const std::string flag = assess(binary_of({"sm_20"}), where).fix.value().add.value().nvcc;
    INFO(flag);
    CHECK(runs_natively(binary_of({"sm_20 " + flag.substr(flag.rfind('=') + 1)}), where));
  }
}

TEST_SUITE_END();

}  // namespace cuprobe::test
