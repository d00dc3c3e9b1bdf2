// What the command line asks for, and the commands that answer it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/check.hpp>
#include <cuprobe/doctor.hpp>
#include <cuprobe/inputs.hpp>
#include <cuprobe/probe.hpp>
#include <cuprobe/result.hpp>
#include <cuprobe/survey.hpp>
#include <cuprobe/survey_json.hpp>

namespace cuprobe::cli {

/// Where several apply, `bad_input` goes before `failed`, and that before `undecided`.
enum class Exit { done = 0, failed = 1, bad_input = 2, undecided = 3 };

/// Thrown for a wrong call.
struct UsageError {
  std::string message;
};

template <class T>
T value_or_refuse(Result<T> result) {
  if (!result) throw UsageError{to_string(result.error())};
  return std::move(*result);
}

struct RunRequest {
  std::vector<std::string> command;
  std::optional<std::string> output;
  bool require_native = false;
};

struct Request {
  bool json = false;
  bool verbose = false;
  ProbeOptions probe{"", kDefaultTimeout, nullptr};  // This program has no CUDA runtime.
  Inputs inputs;
  std::vector<std::string> environment;  ///< See run().

  bool full = false;
  std::optional<int> index;

  ScanListing listing;

  CheckOptions check;
  std::vector<std::string> require;
  bool markdown = false;

  DoctorOptions doctor;

  RunRequest run;
};

Exit run_devices(const Request& request);
Exit run_scan(const Request& request);
Exit run_check(const Request& request);
Exit run_doctor(const Request& request);
Exit run_gpus(const Request& request);
/// Gives the exit status of the watched command, which need not be one of the enumerators.
Exit run_watched(const Request& request);

/// The whole command, which the wheel's library offers too. Returns the exit code. Where
/// `environment` is not empty, its folders are what `check` and `doctor` take in place of the
/// environment that they would look for.
int run(int argc, char** argv, const std::vector<std::string>& environment);

}  // namespace cuprobe::cli
