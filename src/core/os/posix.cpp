// Files, folders and shared libraries on Linux and macOS.
#include "core/os/posix.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

FileType type_of(mode_t mode) {
  if (S_ISREG(mode)) return FileType::regular;
  if (S_ISDIR(mode)) return FileType::folder;
  if (S_ISLNK(mode)) return FileType::link;
  if (S_ISFIFO(mode)) return FileType::pipe;
  return S_ISSOCK(mode) ? FileType::socket : FileType::device;
}

FileType type_of(const std::string& folder, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return type_of(DTTOIF(entry.d_type));
  // Some file systems leave it out of the listing.
  return link_status(cat(folder, '/', entry.d_name)).value_or(FileStatus{}).type;
}

void report(std::error_code* error, int number) {
  if (error != nullptr) error->assign(number, std::generic_category());
}

std::optional<FileStatus> status_at(const std::string& path, int flags, std::error_code* error) {
  struct stat status {};
  const bool found = ::fstatat(AT_FDCWD, path.c_str(), &status, flags) == 0;
  report(error, found ? 0 : errno);
  if (!found) return std::nullopt;
  const FileId id{static_cast<std::uint64_t>(status.st_dev), status.st_ino};
  return FileStatus{type_of(status.st_mode), static_cast<std::uint64_t>(status.st_size), id};
}

}  // namespace

void Descriptor::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

FileSource::FileSource(const std::string& path) {
  // Opening a device can have effects and opening a pipe can block, so look first.
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) fail(ErrorCode::unreadable, system_message(errno));
  if (S_ISDIR(status.st_mode)) fail(ErrorCode::unreadable, "is a folder, not a file");
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::unreadable, "is a device, pipe or socket, not a regular file");
  }
  file_.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (file_.get() < 0 || ::fstat(file_.get(), &status) != 0) {
    fail(ErrorCode::unreadable, system_message(errno));
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

std::size_t FileSource::read(std::uint64_t offset, char* out, std::size_t size) {
  const std::size_t wanted = offset < size_ ? std::min<std::uint64_t>(size, size_ - offset) : 0;
  std::size_t done = 0;
  while (done < wanted) {
    const auto at = static_cast<off_t>(offset + done);
    const ssize_t got =
        retry_interrupted([&] { return ::pread(file_.get(), out + done, wanted - done, at); });
    if (got < 0) {
      fail(ErrorCode::unreadable, cat(system_message(errno), " at offset ", hex(offset + done)));
    }
    if (got == 0) fail(ErrorCode::unreadable, "it shrank while it was read");
    done += static_cast<std::size_t>(got);
  }
  return done;
}

OpenFile open_for_reading(const std::string& path) {
  return OpenFile(std::fopen(path.c_str(), "rbe"));
}

OpenFile open_for_writing(const std::string& path) {
  return OpenFile(std::fopen(path.c_str(), "wbe"));
}

OpenFile standard_input() { return OpenFile(stdin); }

bool standard_input_is_terminal() { return ::isatty(STDIN_FILENO) != 0; }

std::optional<FileStatus> file_status(const std::string& path, std::error_code* error) {
  return status_at(path, 0, error);
}

std::optional<FileStatus> link_status(const std::string& path, std::error_code* error) {
  return status_at(path, AT_SYMLINK_NOFOLLOW, error);
}

std::vector<FolderEntry> folder_entries(const std::string& path, std::error_code* error) {
  std::vector<FolderEntry> entries;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  while (folder) {
    errno = 0;  // Only this tells the end from a failure.
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) break;
    const std::string name = entry->d_name;
    if (name != "." && name != "..") entries.push_back({name, type_of(path, *entry)});
  }
  report(error, errno);
  std::sort(entries.begin(), entries.end(),
            [](const FolderEntry& a, const FolderEntry& b) { return a.name < b.name; });
  return entries;
}

int above_standard_streams(int fd) {
  if (fd < 0 || fd > STDERR_FILENO) return fd;
  const Descriptor low(fd);
  return ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

std::optional<std::string> read_text_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string text;
  std::array<char, 4096> chunk{};
  while (text.size() < limits::kTableBytes) {
    const ssize_t got =
        retry_interrupted([&] { return ::read(file.get(), chunk.data(), chunk.size()); });
    if (got < 0) break;
    if (got == 0) return text;
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return std::nullopt;
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (::realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::optional<std::string> link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0) return std::nullopt;
  return target.data();
}

Access read_write_access(const std::string& path) {
  if (::access(path.c_str(), R_OK | W_OK) == 0) return Access::allowed;
  if (errno == EPERM) return Access::blocked;
  return errno == ENOENT ? Access::missing : Access::forbidden;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

namespace {

SharedLibrary open_with(const std::string& name, int flags) {
  if (void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | flags)) return {handle, ""};
  const char* error = ::dlerror();
  return {nullptr, error != nullptr ? error : ""};
}

}  // namespace

SharedLibrary SharedLibrary::open(const std::string& name) { return open_with(name, 0); }

SharedLibrary SharedLibrary::find_loaded(const std::string& name) {
  return open_with(name, RTLD_NOLOAD);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = ::dlsym(handle, name);
  if (address == nullptr) ::dlerror();  // Leave no stale error for the host to find.
  return address;
}

std::optional<std::string> find_in_added_dll_folders(const std::string& /*name*/) {
  return std::nullopt;
}

std::optional<std::string> system_library_path(const std::string& /*name*/) { return std::nullopt; }

}  // namespace cuprobe
