// What the command line asks for, and the commands that answer it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cuprobe/cuprobe.hpp>

namespace cuprobe::cli {

/// Where several apply, `bad_input` goes before `failed`, and that before `undecided`.
enum class Exit { done = 0, failed = 1, bad_input = 2, undecided = 3 };

/// Thrown for a wrong call.
struct UsageError {
  std::string message;
};

struct InputRequest {
  std::vector<std::string> paths;
  std::optional<int> pid;
  std::vector<std::string> excludes;
  bool deps = false;
  InspectOptions options;
};

/// As typed: each entry may be a list.
struct TargetRequest {
  std::vector<std::string> gpus;
  std::vector<std::string> drivers;
  std::vector<std::string> machines;
};

struct Request {
  bool json = false;
  bool verbose = false;
  ProbeOptions probe{"", kDefaultTimeout, nullptr};  // This program has no CUDA runtime.
  InputRequest inputs;

  bool full = false;
  std::optional<int> index;

  bool images = false;
  bool kernels = false;

  TargetRequest targets;
  std::vector<std::string> require;
  bool allow_partial = false;
  bool ask_driver = false;

  DoctorOptions doctor;
};

Exit run_devices(const Request& request);
Exit run_scan(const Request& request);
Exit run_check(const Request& request);
Exit run_doctor(const Request& request);
Exit run_gpus(const Request& request);

}  // namespace cuprobe::cli
