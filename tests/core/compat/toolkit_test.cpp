// What recent toolkits write, and the advice for it.
#include "helpers/check.hpp"

namespace cuprobe::test {
namespace {

Binary sample(const std::string& name, const InspectOptions& options = {}) {
  return must(inspect_file(fixture("samples/13.5/" + name), options));
}

BuildFlags advice(const std::string& unit, const std::string& gpu) {
  return assess(binary_of({unit}), platform(gpu)).fix.value().add.value();
}

}  // namespace

TEST_SUITE_BEGIN("compat");

TEST_CASE("the output of CUDA 13.5 ends as it did on an H100") {
  for (const Row& row : read_table("samples/13.5/outcomes.tsv")) {
    INFO(row.at("file"));
    const Binary binary = sample(row.at("file"));
    CHECK(spelled(summarize(binary).cubin) == row.at("cubin"));
    CHECK_FALSE(summarize(binary).unknown);
    const Assessment seen = assess(binary, platform("H100", "13.0"));
    CHECK(verdict(seen) == row.at("h100_13.0"));
    CHECK(std::to_string(seen.cuda_error.value_or(0)) == row.at("error_on_h100_with_13.0"));
    const std::string inferred = row.at("h100_13.5");
    CHECK(verdict(assess(binary, platform("H100", "13.5"))) ==
          (inferred.empty() ? "unknown" : inferred));
  }
}

TEST_CASE("a driver that cannot see a concatenated cubin is told why") {
  for (const char* name : {"concat.o", "concat_with_ptx.o"}) {
    const Assessment old = assess(sample(name), platform("H100", "13.0"));
    CHECK_HAS(old.reason, "the sm_90 cubin was built with --concat");
    CHECK_HAS(old.fix.value().text, "build without --concat");
    CHECK_FALSE(old.fix.value().add);
    CHECK(old.oldest_driver == CudaVersion{13, 2});
    CHECK(verdict(assess(sample(name), platform("H100", "13.1"))) == "unknown");
    CHECK(verdict(assess(sample(name), platform("H100", "13.2"))) == "native");
    CHECK(verdict(assess(sample(name), platform("H100"))) == "native");
  }
  // No driver would help here.
  CHECK_HAS(assess(sample("concat.o"), platform("B200", "13.0")).fix.value().text, "sm_100");
}

TEST_CASE("a driver that passes over concatenated cubins takes what else fits") {
  Binary binary = binary_of({"sm_90 compute_80", "sm_86 sm_80"});
  for (Container& container : binary.containers) {
    container.images[0].compression = Compression::concat;
  }
  const Assessment on_hopper = assess(binary, platform("H100", "13.0"));
  CHECK(on_hopper.units.jit == 1);
  CHECK(spelled(assess(binary, platform("A10", "13.0")).selected) == "sm_80 compute_80");
  CHECK(spelled(assess(binary, platform("A10", "13.4")).selected) == "sm_86 compute_80");
}

TEST_CASE("Orin takes the cubins of the ordinary packages from JetPack 7.2 on") {
  const Binary binary = binary_of({"sm_80"});
  CHECK(verdict(assess(binary, platform("Orin", "JetPack 6.2"))) == "unknown");
  CHECK(verdict(assess(binary, platform("Orin", "JetPack 7.2"))) == "native");
}

TEST_CASE("each concatenated cubin has its own target and contents") {
  const Binary mixed = sample("concat_mixed.fatbin", {true});
  CHECK(spelled(summarize(mixed).cubin) == "sm_80 sm_90 sm_100f sm_120");
  for (const Image& image : mixed.containers.at(0).images) CHECK_FALSE(image.kernels.empty());
  const Binary guarded = sample("concat_guarded.fatbin");
  CHECK(assess_units(guarded, platform("T4")).cause == Cause::empty_image);
  CHECK(runs_natively(guarded, platform("A100")));
}

TEST_CASE("a concatenation that is laid out otherwise is unknown, and a corrupt one is damage") {
  const std::string whole = read_file(fixture("samples/13.5/concat_guarded.fatbin"));
  std::string bytes = whole;
  put<std::uint32_t>(bytes, 16 + 0x40, 3);
  CHECK(verdict(assess(must(inspect(bytes)), platform("A100"))) == "unknown");
  bytes = whole;
  bytes.replace(bytes.size() - 400, 300, 300, '\xFF');
  CHECK(error_of(inspect(bytes)).code == ErrorCode::damaged);
}

TEST_CASE("Tile IR is listed, and nvcc's stand-in for it is no unit") {
  const Binary tile = sample("tile_sm_80.o");
  CHECK(to_string(tile.containers.at(1).images.at(1).target) == "tile_80");
  CHECK(assess_units(tile, platform("H100")).cause == Cause::tile_may_compile);
  CHECK(verdict(assess(tile, platform("T4"))) == "fails");
  CHECK(verdict(assess(sample("no_tile_kernel.o"), platform("H100"))) == "jit");
}

TEST_CASE("an .ltoir file names its target, and awaits a link") {
  CHECK(spelled(summarize(sample("k_90a.ltoir")).lto) == "lto_90a");
  const Binary binary = sample("k_80.ltoir");
  CHECK(binary.format == Format::ltoir);
  CHECK(spelled(summarize(binary).lto) == "lto_80");
  CHECK(assess_units(binary, platform("A100")).cause == Cause::not_linked_yet);
  const std::string bytes = read_file(fixture("samples/13.5/k_80.ltoir"));
  CHECK(error_of(inspect(bytes.substr(0, 20))).code == ErrorCode::damaged);
}

TEST_CASE("advice keeps the suffix that code needs, as each tool spells it") {
  const BuildFlags hopper = advice("compute_90a", "H100");
  CHECK(hopper.nvcc == "-gencode arch=compute_90a,code=sm_90a");
  CHECK(hopper.cmake == "90a-real");
  CHECK(hopper.torch == "9.0a");
  CHECK(hopper.toolkit == CudaVersion{12, 0});
  CHECK(advice("compute_100a", "B200").torch == "10.0a");

  for (const char* unit : {"sm_100a", "compute_100f"}) {
    const BuildFlags family = advice(unit, "B300");
    CHECK(family.nvcc == "-gencode arch=compute_100f,code=sm_100f");
    CHECK(family.cmake == "103a-real");
    CHECK(family.torch == "10.3a");
  }
  CHECK(advice("sm_80 sm_90a", "B200").torch == "10.0");
}

TEST_CASE("Thor's two numbers are explained") {
  const Assessment renumbered = assess(binary_of({"sm_101a"}), platform("sm_110"));
  CHECK(verdict(renumbered) == "unknown");
  CHECK_HAS(renumbered.reason, "Thor is sm_101 up to CUDA 12.9, and sm_110 from CUDA 13 on");
  CHECK(renumbered.fix.value().add.value().nvcc == "-gencode arch=compute_110a,code=sm_110a");
  CHECK_HAS(assess(binary_of({"sm_110"}), platform("sm_101")).reason, "Thor");
  CHECK_HAS(assess(binary_of({"sm_101 compute_101"}), platform("sm_110")).reason, "Thor");
  CHECK_HAS(assess(binary_of({"sm_101"}), platform("sm_110", "12.9")).reason, "Thor");
}

TEST_SUITE_END();

}  // namespace cuprobe::test
