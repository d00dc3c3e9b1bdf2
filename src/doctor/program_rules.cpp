// A program and its libraries.
#include "doctor/rules.hpp"
#include "support/strings.hpp"

namespace cuprobe {
namespace {

void check_code(const ProgramFacts::Check& check, Findings& findings) {
  const Assessment& result = check.assessment;
  const auto add = [&](const char* id, Severity severity, const char* what) {
    std::string fix = "Run `cuprobe check` on it, which opens packages and has --ask-driver.";
    if (result.fix) {
      fix = cat("To mend it, ", result.fix->text,
                result.fix->add ? ": " + result.fix->add->nvcc : ".");
    }
    findings.push_back({id, severity, cat(check.path, what, check.gpu, '.'), result.reason, fix});
  };
  if (result.undecided) {
    add("program_unknown", Severity::warning, " may not run on the ");
  } else if (!result.passed) {
    add("program_fails", Severity::error, " has code that will not load on the ");
  } else if (concern_of(result) == Concern::jit) {
    add("program_needs_jit", Severity::warning, " needs a PTX JIT on the ");
  }
}

}  // namespace

void check_program(const Facts& facts, Findings& findings) {
  const ProgramFacts& program = facts.program;
  const auto& used = facts.library.used;
  if (const auto& own = program.own_libcuda) {
    const std::string fix = cat("Link it without ", folder_of(own->file.path),
                                " in its rpath, or take that out with patchelf.");
    if (own->file.kind == LibcudaFile::Kind::stub) {
      findings.push_back({"program_loads_stub", Severity::error,
                          "The program's rpath leads to the toolkit's stub, so it gets error 34.",
                          to_string(*own), fix});
    } else if (!used || used->file.real_path != own->file.real_path) {
      findings.push_back(
          {"program_loads_other_libcuda", Severity::warning,
           "The program's rpath leads to another libcuda than the one examined here.",
           to_string(*own), fix});
    }
  }
  if (!program.missing_libraries.empty()) {
    findings.push_back({"program_library_missing", Severity::error,
                        "The loader will not find every library that the program needs.",
                        "not found: " + join(program.missing_libraries),
                        "Install them, or add their folder to LD_LIBRARY_PATH."});
  }
  for (const ProgramFacts::Check& check : program.checks) check_code(check, findings);
  if (!program.runtime_compilers.empty()) {
    findings.push_back({"program_compiles_at_run_time", Severity::note,
                        "The program can compile kernels at run time, and no file shows those.",
                        "it needs " + join(program.runtime_compilers, " and "),
                        "Check that the compiler's version knows these GPUs."});
  }
}

}  // namespace cuprobe
