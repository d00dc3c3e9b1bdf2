#include <doctest/doctest.h>

#include "tool/baseline/baseline.hpp"
#include "tool/rules/verdicts.hpp"

namespace cuprobe::test {
namespace {

Columns gpu(Capability capability, CudaVersion driver = {13, 0}) {
  Column column;
  column.label = sm_name(capability);
  column.platform.gpu = capability;
  column.platform.driver = driver;
  return {column};
}

/// An environment that is on no disk.
struct Made : Survey {
  Made() { prefixes.push_back({Location("/env/"), "/env/bin/python"}); }

  Distribution& package(const std::string& name, const std::string& version) {
    Distribution& made = packages.emplace_back();
    made.name = made.normal_name = name;
    made.version = version;
    made.root = Location("/env/site/");
    made.location = made.root.text();
    made.prefix = &prefixes[0];
    return made;
  }

  SurveyedFile& file(const Distribution& owner, const std::string& path) {
    SurveyedFile& made = files.emplace_back();
    made.location = owner.root + path;
    made.owner = &owner;
    made.claimants = {&owner};
    made.prefix = owner.prefix;
    made.is_input = true;
    return made;
  }

  void add_code(const Distribution& owner, const std::string& path,
                const std::vector<int>& majors) {
    Container container;
    for (const int major : majors) {
      Image& image = container.images.emplace_back();
      image.target = {ImageKind::cubin, {major, 0}, Suffix::none};
      image.has_code = true;
    }
    CodeFile& made = code.emplace_back();
    made.location = owner.root + path;
    made.binary.path = made.location.text();
    made.binary.format = Format::elf;
    made.binary.containers = {container};
    code_owners.push_back(&owner);
  }

  PackageVerdict verdict_on(Capability capability) const {
    return judge_code(*this, {gpu(capability)}).packages.at(0).outcomes.at(0).verdict;
  }
};

}  // namespace

TEST_CASE("a narrow file is a module until another file links it") {
  Made survey;
  const Distribution& package = survey.package("a", "1");
  survey.add_code(package, "libwide.so", {6, 7, 8, 9});
  survey.add_code(package, "libnew.so", {8, 9});
  CHECK(survey.verdict_on({9, 0}) == PackageVerdict::runs);
  CHECK(survey.verdict_on({7, 0}) == PackageVerdict::limited);
  survey.file(package, "_C.so").linkage.needed = {"libnew.so"};
  CHECK(survey.verdict_on({7, 0}) == PackageVerdict::fails);
}

TEST_CASE("each missing library is asked for in its own major version") {
  Made survey;
  Distribution& package = survey.package("a", "1");
  package.requirements.push_back({"torch"});
  survey.file(package, "_C.so").needs = {{"libcublas.so.12"}, {"libcudart.so.13"}};
  const Faults faults = find_faults(survey, gpu({9, 0}));
  REQUIRE(faults.size() == 1);
  CHECK(ends_with(faults[0].command.value_or(""),
                  "python -m pip install nvidia-cublas-cu12 nvidia-cuda-runtime"));
}

TEST_CASE("a compiler is held against the GPU and against the driver") {
  Made survey;
  survey.file(survey.package("nvidia-cuda-nvrtc", "13.0"), "libnvrtc.so.13").compiler =
      Compiler{Compiler::Kind::nvrtc, false, {13, 0}, 88};
  CHECK(find_faults(survey, gpu({9, 0})).empty());
  CHECK(find_faults(survey, gpu({7, 0})).at(0).id == "compiler_too_new");
  CHECK(find_faults(survey, gpu({9, 0}, {12, 4})).at(0).id == "compiler_too_new");
}

TEST_CASE("NPP is one of NVIDIA's libraries, so nobody is told to rebuild it") {
  Made survey;
  survey.add_code(survey.package("npp", "1"), "libnppig.so.13", {8});
  const Assessment assessment = judge_code(survey, {gpu({9, 0})}).files[0].outcomes[0].assessment;
  REQUIRE(assessment.fix);
  CHECK_FALSE(assessment.fix->add);
}

TEST_CASE("an exclamation mark in a name is no step into an archive") {
  const Location member = Location("a-1!2.0.whl").member("a-1!2.0.dist-info/RECORD");
  CHECK(member.file_on_disk() == "a-1!2.0.whl");
  CHECK(member.folder().name() == "a-1!2.0.dist-info");
  CHECK(member.folder().folder().is_top());
}

TEST_CASE("a file is known again without its versions and hashes") {
  const auto matches = match_files({"a/k_cuda126.so", "a/libk-1a2b3c4d.so.1"},
                                   {"a/libk-9f8e7d6c.so.2", "a/k_cuda130.so"});
  CHECK(matches[0] == 1);
  CHECK_FALSE(matches[1]);
}

}  // namespace cuprobe::test
