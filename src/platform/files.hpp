#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/source.hpp"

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

/// Reads to the end whatever size is reported, as `/proc` needs. Empty where it cannot be read.
std::optional<std::string> read_text_file(const std::string& path);
/// Sorted names; none where it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
/// With every link resolved; empty where it does not exist.
std::optional<std::string> real_path(const std::string& path);
std::optional<std::string> link_target(const std::string& path);

enum class Access { missing, forbidden, allowed };
/// Whether this process may read and write it.
Access read_write_access(const std::string& path);

std::optional<std::string> environment_variable(const char* name);
/// Setuid or the like, where the caller's paths must not choose what code is loaded.
bool is_privileged();

}  // namespace cuprobe
