// Writes the report of `run` to the file that `--output` names.
#include "tool/cli/report_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "core/os/files.hpp"
#include "tool/cli/command_line.hpp"
#include "tool/console/files.hpp"

namespace cuprobe::cli {
namespace {

namespace fs = std::filesystem;

/// Returns where a write to this path would create its file, which is past any dangling links.
fs::path place_of_new_file(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return fs::absolute(path, error);
}

/// Neither file need exist: the command may be about to write the one that it names.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::exists(a, error)) return fs::equivalent(a, b, error);
  const fs::path new_a = place_of_new_file(a);
  const fs::path new_b = place_of_new_file(b);
  return new_a.filename() == new_b.filename() &&
         fs::equivalent(new_a.parent_path(), new_b.parent_path(), error);
}

/// Lists each word, the FILE of each `--option=FILE`, and the program in each folder of PATH.
std::vector<std::string> paths_named_by(const std::vector<std::string>& command) {
  std::vector<std::string> paths = command;
  for (const std::string& word : command) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos) paths.push_back(word.substr(equals + 1));
  }
  const char* search_path = std::getenv("PATH");
  if (search_path != nullptr && command.at(0).find('/') == std::string::npos) {
    std::istringstream folders(search_path);
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (!folder.empty()) paths.push_back(folder + '/' + command[0]);
    }
  }
  return paths;
}

[[noreturn]] void refuse_path(const std::string& path, int error) {
  throw UsageError{path + ": " + std::generic_category().message(error)};
}

bool put_whole(const std::string& text, std::FILE* file) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

}  // namespace

ReportFile::ReportFile(std::string path, const std::vector<std::string>& command)
    : path_(std::move(path)) {
  if (path_.empty()) throw UsageError{"--output is empty"};
  const fs::path file = fs::u8path(path_);
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (!fs::status_known(status)) refuse_path(path_, error.value());

  if (fs::exists(status) && (!fs::is_regular_file(status) || is_standard_stream(path_))) {
    stream_.reset(open_for_appending(path_));
    if (stream_ == nullptr) refuse_path(path_, errno);
    return;
  }

  const std::vector<std::string> named = paths_named_by(command);
  const auto is_ours = [&](const std::string& other) {
    return is_same_file(file, fs::u8path(other));
  };
  if (std::any_of(named.begin(), named.end(), is_ours)) {
    throw UsageError{path_ +
                     ": the command names this file too, and the report would overwrite it"};
  }
  const bool is_writable =
      fs::exists(status) ? OpenFile(open_for_appending(path_)) != nullptr
                         : can_create_file_in(place_of_new_file(file).parent_path().u8string());
  if (!is_writable) refuse_path(path_, errno);
}

bool ReportFile::write(const std::string& report) const {
  if (is_stream()) return put_whole(report, stream_.get());
  // The file is written in place, so it keeps its links, owner and mode, and may be a mount point.
  // The ranks of a job may all write it, and the lock makes them take turns.
  OpenFile file(open_for_appending(path_));
  return file != nullptr && lock_and_empty(file.get()) && put_whole(report, file.get()) &&
         std::fclose(file.release()) == 0;
}

}  // namespace cuprobe::cli
