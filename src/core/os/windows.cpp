// Files, folders and the environment on Windows.
#include "core/os/windows.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/limits.hpp"
#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"

namespace cuprobe {

std::wstring native_path(const std::string& path) {
  std::wstring given = to_wide(path);
  std::replace(given.begin(), given.end(), L'/', L'\\');
  const auto absolute = [&](wchar_t* out, DWORD size) {
    return ::GetFullPathNameW(given.c_str(), size, out, nullptr);
  };
  std::wstring full = fetch_text(absolute).value_or(given);
  // The limit for a folder leaves room for a short name within it.
  constexpr std::size_t kLongestPlainPath = MAX_PATH - 13;
  if (full.size() <= kLongestPlainPath) return full;
  if (full[1] == L':') return LR"(\\?\)" + full;
  const bool has_prefix = full[2] == L'?' || full[2] == L'.';
  return has_prefix ? full : LR"(\\?\UNC)" + full.substr(1);
}

std::string portable_path(std::wstring_view path) {
  const std::string text = with_slashes(from_wide(path));
  std::string_view rest = text;
  if (consume(rest, "//?/UNC/")) return cat("//", rest);
  // A volume with no drive letter has no other spelling.
  const bool has_letter = consume(rest, "//?/") && rest.size() >= 2 && rest[1] == ':';
  return has_letter ? std::string(rest) : text;
}

std::optional<std::string> module_path(HMODULE module) {
  const auto path =
      fetch_text([&](wchar_t* out, DWORD size) { return ::GetModuleFileNameW(module, out, size); });
  if (!path) return std::nullopt;
  return portable_path(*path);
}

namespace {

/// The last error as an `errno` value, so that a message reads the same on every system.
int last_errno() {
  constexpr std::pair<DWORD, int> kMeanings[] = {
      {ERROR_FILE_NOT_FOUND, ENOENT},       {ERROR_PATH_NOT_FOUND, ENOENT},
      {ERROR_INVALID_NAME, ENOENT},         {ERROR_INVALID_DRIVE, ENOENT},
      {ERROR_BAD_PATHNAME, ENOENT},         {ERROR_BAD_NETPATH, ENOENT},
      {ERROR_BAD_NET_NAME, ENOENT},         {ERROR_DIRECTORY, ENOTDIR},
      {ERROR_CANT_RESOLVE_FILENAME, ELOOP}, {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
      {ERROR_ACCESS_DENIED, EACCES},        {ERROR_CANT_ACCESS_FILE, EACCES},
      {ERROR_SHARING_VIOLATION, EBUSY},     {ERROR_LOCK_VIOLATION, EBUSY},
      {ERROR_TOO_MANY_OPEN_FILES, EMFILE},  {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
      {ERROR_WRITE_PROTECT, EROFS},         {ERROR_DISK_FULL, ENOSPC},
  };
  const DWORD error = ::GetLastError();
  for (const auto& [code, number] : kMeanings) {
    if (code == error) return number;
  }
  return EIO;
}

void report(std::error_code* error, int number) {
  if (error != nullptr) error->assign(number, std::generic_category());
}

/// Others may go on writing, renaming and deleting it, as on POSIX. Sets `errno` where it fails.
Handle open_handle(const std::string& path, DWORD access, DWORD flags = 0,
                   DWORD disposition = OPEN_EXISTING) {
  constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const NoErrorDialogs quiet;
  HANDLE handle = ::CreateFileW(native_path(path).c_str(), access, kShareAll, nullptr, disposition,
                                flags, nullptr);
  if (handle != INVALID_HANDLE_VALUE) return Handle(handle);
  errno = last_errno();
  return nullptr;
}

/// For its status alone. The flag lets it be a folder.
Handle open_to_look(const std::string& path, DWORD flags = 0) {
  return open_handle(path, 0, flags | FILE_FLAG_BACKUP_SEMANTICS);
}

/// The C runtime's descriptor takes over the handle. -1 where there is none.
int to_descriptor(Handle handle, int flags) {
  if (!handle) return -1;
  const int fd = ::_open_osfhandle(reinterpret_cast<std::intptr_t>(handle.get()),
                                   flags | _O_BINARY | _O_NOINHERIT);
  if (fd >= 0) (void)handle.release();
  return fd;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): the C runtime keeps a handle as a number.
HANDLE handle_of(int fd) { return reinterpret_cast<HANDLE>(::_get_osfhandle(fd)); }

OpenFile to_stream(int fd, const char* mode) {
  if (fd < 0) return nullptr;
  OpenFile file(::_fdopen(fd, mode));
  if (!file) ::_close(fd);
  return file;
}

/// Links and junctions are name surrogates. Other reparse points, such as OneDrive's, are files.
FileType type_of(DWORD attributes, DWORD reparse_tag) {
  const bool is_reparse_point = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
  if (is_reparse_point && IsReparseTagNameSurrogate(reparse_tag) != 0) return FileType::link;
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileType::folder : FileType::regular;
}

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

std::optional<FileStatus> status_of(HANDLE file, bool may_be_link) {
  const DWORD kind = ::GetFileType(file);
  if (kind == FILE_TYPE_PIPE) return FileStatus{FileType::pipe, 0, {}};
  if (kind != FILE_TYPE_DISK) return FileStatus{FileType::device, 0, {}};
  BY_HANDLE_FILE_INFORMATION facts{};
  if (::GetFileInformationByHandle(file, &facts) == 0) {
    errno = last_errno();
    return std::nullopt;
  }
  FILE_ATTRIBUTE_TAG_INFO tag{};
  if (may_be_link) ::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag);
  return FileStatus{
      type_of(facts.dwFileAttributes, tag.ReparseTag),
      joined(facts.nFileSizeHigh, facts.nFileSizeLow),
      {facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)}};
}

std::optional<FileStatus> status_at(const std::string& path, DWORD flags, std::error_code* error) {
  const Handle file = open_to_look(path, flags);
  const auto status = file ? status_of(file.get(), flags != 0) : std::nullopt;
  report(error, status ? 0 : errno);
  return status;
}

}  // namespace

void Descriptor::reset(int fd) {
  if (fd_ >= 0) ::_close(fd_);
  fd_ = fd;
}

FileSource::FileSource(const std::string& path) {
  Handle file = open_handle(path, GENERIC_READ, FILE_FLAG_BACKUP_SEMANTICS);
  const auto status = file ? status_of(file.get(), false) : std::nullopt;
  if (!status) fail(ErrorCode::unreadable, system_message(errno));
  if (status->type == FileType::folder) fail(ErrorCode::unreadable, "is a folder, not a file");
  if (status->type != FileType::regular) {
    fail(ErrorCode::unreadable, "is a device, pipe or socket, not a regular file");
  }
  file_.reset(to_descriptor(std::move(file), _O_RDONLY));
  if (file_.get() < 0) fail(ErrorCode::unreadable, system_message(errno));
  size_ = status->size;
}

std::size_t FileSource::read(std::uint64_t offset, char* out, std::size_t size) {
  const std::size_t wanted = offset < size_ ? std::min<std::uint64_t>(size, size_ - offset) : 0;
  for (std::size_t done = 0; done < wanted;) {
    OVERLAPPED position{};
    position.Offset = static_cast<DWORD>(offset + done);
    position.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
    const auto step = static_cast<DWORD>(std::min<std::uint64_t>(wanted - done, 1024 * kMiB));
    DWORD got = 0;
    const bool good = ::ReadFile(handle_of(file_.get()), out + done, step, &got, &position) != 0;
    if (!good && ::GetLastError() != ERROR_HANDLE_EOF) {
      const int error = last_errno();
      fail(ErrorCode::unreadable, cat(system_message(error), " at offset ", hex(offset + done)));
    }
    if (got == 0) fail(ErrorCode::unreadable, "it shrank while it was read");
    done += got;
  }
  return wanted;
}

OpenFile open_for_reading(const std::string& path) {
  return to_stream(to_descriptor(open_handle(path, GENERIC_READ), _O_RDONLY), "rb");
}

OpenFile open_for_writing(const std::string& path) {
  Handle file = open_handle(path, GENERIC_WRITE, 0, CREATE_ALWAYS);
  return to_stream(to_descriptor(std::move(file), _O_WRONLY), "wb");
}

OpenFile standard_input() {
  ::_setmode(::_fileno(stdin), _O_BINARY);
  return OpenFile(stdin);
}

bool standard_input_is_terminal() {
  DWORD mode = 0;  // `_isatty` would take NUL for one.
  return ::GetConsoleMode(::GetStdHandle(STD_INPUT_HANDLE), &mode) != 0;
}

std::optional<FileStatus> file_status(const std::string& path, std::error_code* error) {
  return status_at(path, 0, error);
}

std::optional<FileStatus> link_status(const std::string& path, std::error_code* error) {
  return status_at(path, FILE_FLAG_OPEN_REPARSE_POINT, error);
}

std::vector<FolderEntry> folder_entries(const std::string& path, std::error_code* error) {
  if (path.empty()) {  // The pattern below would name the drive's root.
    report(error, ENOENT);
    return {};
  }
  std::vector<FolderEntry> entries;
  WIN32_FIND_DATAW found{};
  const NoErrorDialogs quiet;
  HANDLE search = ::FindFirstFileW(native_path(path + "/*").c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) {
    // Only a drive's root has no "." to find.
    report(error, ::GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : last_errno());
    return entries;
  }
  const std::unique_ptr<void, decltype(&::FindClose)> closer(search, ::FindClose);
  do {
    const std::string name = from_wide(found.cFileName);
    if (name == "." || name == "..") continue;
    entries.push_back({name, type_of(found.dwFileAttributes, found.dwReserved0)});
  } while (::FindNextFileW(search, &found) != 0);
  report(error, ::GetLastError() == ERROR_NO_MORE_FILES ? 0 : last_errno());
  std::sort(entries.begin(), entries.end(),
            [](const FolderEntry& a, const FolderEntry& b) { return a.name < b.name; });
  return entries;
}

std::optional<std::string> read_text_file(const std::string& path) {
  const auto text = guarded(path, [&] {
    FileSource file(path);
    return file.read_all({0, file.size()}, "the file");
  });
  if (!text) return std::nullopt;
  return *text;
}

std::optional<std::string> real_path(const std::string& path) {
  const Handle file = open_to_look(path);
  if (!file) return std::nullopt;
  const auto resolved = fetch_text([&](wchar_t* out, DWORD size) {
    return ::GetFinalPathNameByHandleW(file.get(), out, size, FILE_NAME_NORMALIZED);
  });
  // Some file systems, such as a RAM disk's, cannot say.
  return portable_path(resolved.value_or(native_path(path)));
}

std::optional<std::string> link_target(const std::string& path) {
  const auto status = link_status(path);
  if (!status || status->type != FileType::link) return std::nullopt;
  return real_path(path);
}

Access read_write_access(const std::string& path) {
  if (open_handle(path, GENERIC_READ | GENERIC_WRITE, FILE_FLAG_BACKUP_SEMANTICS)) {
    return Access::allowed;
  }
  return errno == ENOENT ? Access::missing : Access::forbidden;
}

}  // namespace cuprobe
