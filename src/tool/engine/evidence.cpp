// Reads files a second time, and asks the driver.
#include "tool/engine/evidence.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/confirm.hpp>
#include <cuprobe/units.hpp>
#include <cuprobe/verdict.hpp>

#include "core/base/demangle.hpp"
#include "core/base/ranges.hpp"
#include "core/binary/summary.hpp"
#include "core/nvidia/libraries.hpp"
#include "core/os/files.hpp"
#include "tool/base/location.hpp"
#include "tool/facts/inputs.hpp"
#include "tool/inventory/inputs.hpp"

namespace cuprobe {
namespace {

std::vector<std::string> kernels_that_fail(const Binary& decoded, const Platform& platform) {
  std::set<std::string> missing;
  std::set<std::string> present;
  for (const UnitVerdict& unit : assess_units(decoded, platform).units) {
    if (!unit.container) continue;
    std::set<std::string>& names = unit.verdict == Verdict::fails ? missing : present;
    for (const Image& image : decoded.containers[*unit.container].images) {
      for (const Kernel& kernel : image.kernels) names.insert(kernel.mangled_name);
    }
  }
  std::vector<std::string> names;
  for (const std::string& name : missing) {
    // A template may be compiled into several units, of which one loads.
    if (present.count(name) == 0) names.push_back(demangle(name));
  }
  return names;
}

/// One of NVIDIA's libraries holds thousands of kernels for other GPUs, which nobody misses unless
/// the library itself fails.
bool misses_kernels(const Binary& binary, const Column& column) {
  const Assessment assessment = assess(binary, column.platform);
  const NvidiaLibrary* library = kernel_library(binary);
  return assessment.units.fails > 0 &&
         (library == nullptr || (!assessment.passed && library->use == LibraryUse::essential));
}

}  // namespace

void find_missing_kernels(const Survey& survey, const Inputs& inputs, Question& question) {
  const auto add = [&](std::size_t file, const Binary& decoded) {
    for (std::size_t i = 0; i < question.columns.size(); ++i) {
      if (!misses_kernels(decoded, question.columns[i])) continue;
      question.evidence[{file, i}].missing_kernels =
          kernels_that_fail(decoded, question.columns[i].platform);
    }
  };
  std::map<std::string, std::map<Location, std::size_t>> to_read;
  for (std::size_t i = 0; i < survey.code.size(); ++i) {
    const CodeFile& file = survey.code[i];
    if (inputs.inspect.decode_all) {
      add(i, file.binary);
    } else if (any(question.columns,
                   [&](const Column& column) { return misses_kernels(file.binary, column); })) {
      to_read[std::string(file.location.file_on_disk())][file.location] = i;
    }
  }
  for (const auto& [input, files] : to_read) {
    if (!is_regular_file(input) && !is_folder(input)) continue;
    Inputs again{{input}};
    again.inspect.decode_all = true;
    again.progress = inputs.progress;
    for (const CodeFile& decoded : read_inputs(again).code) {
      if (const auto file = files.find(decoded.location); file != files.end()) {
        add(file->second, decoded.binary);
      }
    }
  }
}

std::vector<Error> ask_the_driver(const Survey& survey, const CheckOptions& options,
                                  Question& question) {
  std::vector<Error> errors;
  for (std::size_t file = 0; file < survey.code.size(); ++file) {
    const Binary& binary = survey.code[file].binary;
    for (std::size_t i = 0; i < question.columns.size() && has_device_code(binary); ++i) {
      auto answer = ask_driver(binary, *question.columns[i].device, options.policy, options.probe);
      if (answer) {
        question.evidence[{file, i}].confirmation =
            std::make_shared<Confirmation>(std::move(*answer));
      } else {
        errors.push_back(answer.error());
      }
    }
  }
  return errors;
}

}  // namespace cuprobe
