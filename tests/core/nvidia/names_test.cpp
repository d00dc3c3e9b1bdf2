#include <algorithm>

#include <cuprobe/units.hpp>

#include "helpers/check.hpp"

namespace cuprobe::test {

namespace {

/// "7.5 8.0", or the error.
std::string gpus_in(const std::string& list) {
  const auto gpus = parse_gpus(list);
  if (!gpus) return gpus.error().cause;
  std::vector<Capability> capabilities;
  for (const NamedGpu& gpu : *gpus) capabilities.push_back(gpu.capability);
  return spelled(capabilities);
}

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

void check_lists(Cases cases) {
  for (const auto& row : cases) {
    INFO(row.first);
    CHECK(gpus_in(row.first) == row.second);
  }
}

}  // namespace

TEST_SUITE_BEGIN("nvidia");

TEST_CASE("a GPU is read as people type it") {
  const std::pair<const char*, const char*> cases[] = {
      {"sm_90", "9.0"},
      {"SM_90", "9.0"},
      {"sm90", "9.0"},
      {" 9.0 ", "9.0"},
      {"90", "9.0"},
      {"120", "12.0"},
      {"sm_130", "13.0"},
      {"h100", "9.0"},
      {"rtx5090", "12.0"},
      {"RTX  5090", "12.0"},
      {"T4", "7.5"},
      {"Tesla T4", "7.5"},
      {"T4000", "11.0"},
      {"A10", "8.6"},
      {"A100", "8.0"},
      {"NVIDIA A100-SXM4-80GB", "8.0"},
      {"NVIDIA A100 80GB PCIe", "8.0"},
      {"NVIDIA H100 80GB HBM3", "9.0"},
      {"NVIDIA H100 NVL", "9.0"},
      {"Tesla V100-SXM2-16GB", "7.0"},
      {"NVIDIA GeForce RTX 3090 Ti", "8.6"},
      {"NVIDIA GeForce RTX 4060 Laptop GPU", "8.9"},
      {"NVIDIA RTX 6000 Ada Generation", "8.9"},
      {"Quadro RTX 6000", "7.5"},
      {"NVIDIA RTX A6000", "8.6"},
      {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "12.0"},
      {"NVIDIA GH200 480GB", "9.0"},
      {"l40s", "8.9"},
      {"Orin Nano", "8.7"},
      {"Jetson Nano", "5.3"},
      {"DGX Spark", "12.1"},
      {"B300", "10.3"},
  };
  for (const auto& row : cases) {
    INFO(std::string(row.first));
    CHECK(to_string(must(parse_gpu(row.first)).capability) == row.second);
  }
}

TEST_CASE("every name in NVIDIA's list is known") {
  const std::vector<Row> rows = read_table("names/gpus.tsv");
  REQUIRE(rows.size() > 200);
  for (const Row& row : rows) {
    std::string label = row.at("name");
    std::replace(label.begin(), label.end(), ' ', '-');
    check_lists(
        {{row.at("name"), row.at("capability")}, {label + "-SHARED", row.at("capability")}});
  }
}

TEST_CASE("Maxwell to Volta, where one letter changes the chip") {
  check_lists({{"GeForce GTX 960", "5.2"},
               {"GeForce GTX 960M", "5.0"},
               {"Quadro M2000", "5.2"},
               {"Quadro M2000M", "5.0"},
               {"Quadro K2200", "5.0"},
               {"GeForce 940MX", "5.0"},
               {"GeForce GTX TITAN", "3.5"},
               {"GeForce GTX TITAN X", "5.2"},
               {"TITAN X Maxwell", "5.2"},
               {"NVIDIA TITAN X (Pascal)", "6.1"},
               {"TITAN Xp COLLECTORS EDITION", "6.1"},
               {"Quadro P4000", "6.1"},
               {"Quadro GP100", "6.0"},
               {"Quadro GV100", "7.0"},
               {"Tesla M10", "5.0"},
               {"Tesla V100S-PCIE-32GB", "7.0"},
               {"P106-100", "6.1"}});
}

TEST_CASE("a part of a name will do where it means one chip") {
  check_lists({{"4090", "8.9"},
               {"3050 Ti", "8.6"},
               {"a6000 48gb", "8.6"},
               {"RTX 6000 Pro", "12.0"},
               {"RTX 4000 Blackwell", "12.0"},
               {"Jetson Orin", "8.7"},
               {"Orin (nvgpu)", "8.7"},
               {"NVIDIA Thor", "11.0"},
               {"2080ti", "7.5"},
               {"8xH100", "9.0"},
               {"DGX A100", "8.0"},
               {"RTX\xC2\xA0"
                "4090\xE2\x84\xA2",
                "8.9"}});
}

TEST_CASE("labels of vGPUs, Slurm and Kubernetes") {
  check_lists({{"GRID A100D-40C", "8.0"},
               {"GRID A100DX-3-40C", "8.0"},
               {"NVIDIA H100XM-1-10CME", "9.0"},
               {"GRID V100DX-16Q", "7.0"},
               {"GRID RTX6000P-24Q", "7.5"},
               {"NVIDIA RTX6000-Ada-48Q", "8.9"},
               {"NVIDIA RTXA6000-48Q", "8.6"},
               {"NVIDIA L40S-48A", "8.9"},
               {"GRID T4-2B4", "7.5"},
               {"gpu:a100:4", "8.0"},
               {"gpu:3090:4", "8.6"},
               {"gpu:3090", "8.6"},
               {"--gres=gpu:a100_80:2", "8.0"},
               {"gres/gpu:h100=8", "9.0"},
               {"gpu:a100_3g.20gb:2", "8.0"},
               {"Gres=gpu:v100:2(S:0,1),gpu:rtx_2080_ti:4(IDX:0-3)", "7.0 7.5"},
               {"Tesla-T4-SHARED", "7.5"},
               {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "8.0"},
               {"nvidia.com/gpu.product=NVIDIA-L4", "8.9"},
               {"cloud.google.com/gke-accelerator: nvidia-h100-mega-80gb", "9.0"},
               {"GPU 0: Tesla T4 (UUID: GPU-0a4b)\nGPU 1: NVIDIA L4 (UUID: GPU-77f1)", "7.5 8.9"}});
}

TEST_CASE("lists as build systems have them") {
  check_lists(
      {{"7.5 8.0 8.6+PTX", "7.5 8.0 8.6"},
       {"8.0;9.0a;10.0f+PTX", "8.0 9.0 10.0"},
       {"80-real;90a-real;90-virtual", "8.0 9.0"},
       {"80 90", "8.0 9.0"},
       {"Turing Ampere", "7.5 8.0 8.6"},
       {"TORCH_CUDA_ARCH_LIST=\"8.0 9.0\"", "8.0 9.0"},
       {"-DCMAKE_CUDA_ARCHITECTURES=75;86", "7.5 8.6"},
       {"['sm_80', 'compute_90']", "8.0 9.0"},
       {"-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]",
        "8.0 9.0"}});
}

TEST_CASE("our own advice reads back") {
  const BuildFlags add = assess(binary_of({"sm_100a"}), platform("B300")).fix.value().add.value();
  for (const std::string& list : {add.nvcc, "CMAKE_CUDA_ARCHITECTURES " + add.cmake,
                                  add.nvcc + "  |  TORCH_CUDA_ARCH_LIST " + add.torch}) {
    INFO(list);
    CHECK(must(parse_gpus(list)).at(0).capability.major == 10);
  }
}

TEST_CASE("no word of a list is dropped") {
  check_lists({{"A100 9.0", "8.0 9.0"},
               {"A100 90a", "8.0 9.0"},
               {"A100 A2", "8.0 8.6"},
               {"A100 GB10", "8.0 12.1"},
               {"Tesla T4 RTX 4090 H100 80GB HBM3", "7.5 8.9 9.0"}});
  CHECK_HAS(gpus_in("A100 80"), "80GB");
  CHECK_HAS(gpus_in("A100 MI300"), "unknown GPU \"MI300\"");
  CHECK_HAS(gpus_in("10.80"), "unknown GPU");
  CHECK_HAS(gpus_in("all-major"), "toolkit");
  CHECK_FALSE(parse_gpu("A100 9.0"));
  for (const char* list :
       {"", " , ", "A100 2", "H100 SXM 90", "RTX A6000 Ada", "A100 Pascal", "gpu:4", "8,6",
        "7.5-9.0", "T4 \xE6\x88\x96", "nvidia.com/gpu.count=80"}) {
    INFO(std::string(list));
    CHECK_FALSE(parse_gpus(list));
  }
  CHECK(error_of(parse_gpus(std::string(1 << 20, ','))).code == ErrorCode::over_limit);
}

TEST_CASE("an ambiguous name is refused with the candidates") {
  const Error error = error_of(parse_gpu("RTX 6000"));
  CHECK(error.code == ErrorCode::invalid_argument);
  CHECK_HAS(error.cause, "Quadro RTX 6000");
  CHECK_HAS(error.cause, "RTX 6000 Ada");
  CHECK_HAS(error_of(parse_gpu("Nano")).cause, "Orin Nano");
  CHECK_HAS(gpus_in("TITAN X"), "GTX TITAN X (5.2), TITAN X (Pascal) (6.1)");
  CHECK_HAS(gpus_in("Quadro 4000"), "Quadro P4000 (6.1), Quadro RTX 4000 (7.5)");
  CHECK_HAS(gpus_in("GTX 860M"), "ambiguous");
  CHECK_HAS(gpus_in("RTX 4095"), "the nearest known are RTX 4090");
}

TEST_CASE("what names no GPU is refused") {
  for (const char* text : {"", " ", "sm_", "H1000", "MI300", "Quadro", "Quadro 4000", "Ampere",
                           "9.0.1", "99999999999999"}) {
    INFO(std::string(text));
    CHECK_FALSE(parse_gpu(text));
  }
}

TEST_CASE("every listed product reads back as its own capability") {
  for (const Architecture& architecture : known_architectures()) {
    for (const std::string& product : architecture.products) {
      INFO(product);
      CHECK(must(parse_gpu(product)).capability == architecture.compute_capability);
    }
  }
}

TEST_CASE("a driver is a CUDA version or a release") {
  const std::pair<const char*, const char*> cases[] = {
      {"12.4", "12.4"},
      {"550", "12.4"},
      {"R550", "12.4"},
      {"r550", "12.4"},
      {" 580", "13.0"},
      {"535.86", "12.2"},
      {"550.54.14", "12.4"},
      {"14.0", "14.0"},
      {"cu124", "12.4"},
      {"cuda-11-8", "11.8"},
      {"12040", "12.4"},
      {"550-server", "12.4"},
      {"nvidia-driver-570-server-open", "12.8"},
      {"cuda-drivers-535", "12.2"},
      {"nvidia-470xx-dkms", "11.4"},
      {"550.54.15-0ubuntu1", "12.4"},
      {"550.120-0ubuntu0.24.04.1", "12.4"},
      {"535.216.01-1~deb12u1", "12.2"},
      {"3:570.86.15-1.el9.x86_64", "12.8"},
      {"Driver Version: 551.86", "12.4"},
      {"32.0.15.6094", "12.6"},
      {"R36.4", "12.6"},
      {"36.3.0", "12.2"},
      {"L4T R35", "11.4"},
      {"JetPack 6.2", "12.6"},
      {"JetPack 7.2", "13.2"},
      {"R39.2", "13.2"},
      {"540.4.0", "12.6"},
  };
  for (const auto& row : cases) {
    INFO(std::string(row.first));
    CHECK(to_string(must(parse_driver(row.first))) == row.second);
  }
  for (const char* text :
       {"", "latest", "R", "-550", "12.x", "55", "55.0", "R55", "124", "550-570", "12.4-12.8",
        "550.54.15-570.86.10", "550-beta", "R37.1", "JetPack 12.4"}) {
    INFO(std::string(text));
    CHECK_FALSE(parse_driver(text));
  }
  CHECK_HAS(error_of(parse_driver("R36")).cause, "36.2 (CUDA 12.2) or 36.4 (CUDA 12.6)");
  CHECK(driver_release({12, 4}) == 550);
  CHECK(driver_release({13, 5}) == 620);
  CHECK_FALSE(driver_release({20, 0}));
}

TEST_CASE("a list of drivers") {
  CHECK(spelled(must(parse_drivers("R 550 CUDA 12.8; 580-open,JetPack 5.1"))) ==
        "12.4 12.8 13.0 11.4");
  for (const char* list : {"", "550 54 14", "12,8", "550 latest"}) CHECK_FALSE(parse_drivers(list));
}

TEST_CASE("nothing runs on a GPU that the driver has dropped") {
  const Binary binary = binary_of({"sm_35 sm_70 sm_75"});
  CHECK(assess(binary, platform("V100", "580")).passed);
  CHECK(assess(binary, platform("T4", "595")).passed);
  CHECK_FALSE(assess(binary, platform("K80", "525")).passed);

  Platform where = platform("V100", "595");
  const DetailedAssessment dropped = assess_units(binary, where);
  CHECK(dropped.cause == Cause::gpu_dropped);
  CHECK(verdict(dropped.assessment) == "fails");
  CHECK_HAS(dropped.assessment.fix.value().text, "R580");
  where.observed = true;
  CHECK(assess(binary, where).passed);
}

TEST_SUITE_END();

}  // namespace cuprobe::test
