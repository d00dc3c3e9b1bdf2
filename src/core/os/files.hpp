// Files and folders. Paths are UTF-8, and errors are `errno` values on every system.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

#include "core/base/source.hpp"

namespace cuprobe {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int get() const { return fd_; }
  void reset(int fd = -1);

 private:
  int fd_;
};

/// A regular file, read with pread: unlike a mapping, that cannot fault when the file shrinks.
class FileSource final : public Source {
 public:
  /// Fails at once for anything but a regular file.
  explicit FileSource(const std::string& path);
  std::size_t read(std::uint64_t offset, char* out, std::size_t size) override;
  std::uint64_t size() override { return size_; }

 private:
  Descriptor file_;
  std::uint64_t size_ = 0;
};

struct FileCloser {
  void operator()(std::FILE* file) const {
    if (file != stdin) (void)std::fclose(file);
  }
};
/// A stream of bytes that no child process inherits.
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

/// Anything that can be read, so it may block on a pipe. Null, with `errno` set, where it fails.
OpenFile open_for_reading(const std::string& path);
/// Creates or empties it. Null, with `errno` set, where it fails.
OpenFile open_for_writing(const std::string& path);
/// With no translation of line ends. It stays open.
OpenFile standard_input();
bool standard_input_is_terminal();

enum class FileType { regular, folder, link, pipe, socket, device };

/// Equal for any two paths to one file.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t number = 0;

  bool operator==(const FileId& other) const {
    return device == other.device && number == other.number;
  }
  bool operator!=(const FileId& other) const { return !(*this == other); }
  bool operator<(const FileId& other) const {
    return std::tie(device, number) < std::tie(other.device, other.number);
  }
};

struct FileStatus {
  FileType type = FileType::regular;
  std::uint64_t size = 0;
  FileId id;
};

/// Of what `path` leads to, through any links. Where it is empty, `error` says why.
std::optional<FileStatus> file_status(const std::string& path, std::error_code* error = nullptr);
/// The same, but of a link itself.
std::optional<FileStatus> link_status(const std::string& path, std::error_code* error = nullptr);

/// Whether `error` means that nothing is there, as behind a dangling link or a loop of links.
inline bool means_absent(const std::error_code& error) {
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory ||
         error == std::errc::too_many_symbolic_link_levels;
}
inline bool is_regular_file(const std::string& path) {
  const auto status = file_status(path);
  return status && status->type == FileType::regular;
}
inline bool is_folder(const std::string& path) {
  const auto status = file_status(path);
  return status && status->type == FileType::folder;
}

struct FolderEntry {
  std::string name;
  FileType type = FileType::regular;  ///< Of the entry itself: a link is not followed.
};

/// Sorted by name. Where the folder cannot be read to its end, `error` says why.
std::vector<FolderEntry> folder_entries(const std::string& path, std::error_code* error = nullptr);

/// Reads to the end whatever size is reported, as `/proc` needs. Empty where it cannot be read.
std::optional<std::string> read_text_file(const std::string& path);
/// Sorted names; none where it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
/// With every link resolved; empty where it does not exist.
std::optional<std::string> real_path(const std::string& path);
/// As the link spells it, or on Windows resolved. Empty for anything but a link.
std::optional<std::string> link_target(const std::string& path);

enum class Access {
  missing,
  forbidden,  ///< By its owner and mode.
  allowed,
  blocked,  ///< By something above those, such as a container's device rules.
};
/// Whether this process may read and write it.
Access read_write_access(const std::string& path);

/// Empty where the system does not say.
std::optional<std::string> executable_path();
std::optional<std::string> environment_variable(const char* name);
/// The folders of a variable such as `PATH`.
std::vector<std::string> folders_in(const char* variable);

/// The first file of this name on the `PATH`.
std::optional<std::string> find_program(const std::string& name);

/// Setuid or the like, where the caller's paths must not choose what code is loaded.
bool is_privileged();

}  // namespace cuprobe
