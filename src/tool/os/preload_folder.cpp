// Makes the temporary folder from which `run` preloads its library, on Linux.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/os/files.hpp"
#include "core/os/posix.hpp"
#include "tool/os/side_process.hpp"
#include "tool/os/watching.hpp"

namespace cuprobe {
namespace {

class TemporaryFolder final : public PreloadFolder {
 public:
  TemporaryFolder(std::string path, const std::vector<File>& files) : path_(std::move(path)) {
    for (const File& file : files) files_.push_back(cat(path_, '/', file.name));
    sweeper_.emplace("watch-sweeper", [this](int socket) {
      ::setsid();  // The sweeper must outlast a SIGKILL of our whole group.
      char nothing = 0;
      retry_interrupted([&] { return ::read(socket, &nothing, 1); });
      remove_all();
    });
  }
  ~TemporaryFolder() override { remove_all(); }

  std::string path_of(const char* name) const override { return cat(path_, '/', name); }

  bool is_locked(const char* name) const override {
    const Descriptor file(::open(path_of(name).c_str(), O_RDWR | O_CLOEXEC));
    return ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  }

  void remove(const char* name) const override { ::unlink(path_of(name).c_str()); }

  void write(const File& file) const {
    const Descriptor out(::open(path_of(file.name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (out.get() < 0) fail(ErrorCode::unavailable, system_message(errno));
    const auto size = static_cast<ssize_t>(file.content.size());
    if (::write(out.get(), file.content.data(), size) != size) {
      fail(ErrorCode::unavailable, "it is full");
    }
  }

 private:
  void remove_all() const {
    for (const std::string& file : files_) ::unlink(file.c_str());
    ::rmdir(path_.c_str());
  }

  std::string path_;
  std::vector<std::string> files_;
  std::optional<SideProcess> sweeper_;  ///< It removes the folder if this process is killed.
};

std::unique_ptr<PreloadFolder> make_in(const std::string& parent,
                                       const std::vector<PreloadFolder::File>& files) {
  const auto absolute = real_path(parent);
  struct statvfs mount {};
  if (!absolute || ::statvfs(absolute->c_str(), &mount) != 0) {
    fail(ErrorCode::unavailable, system_message(errno));
  }
  if ((mount.f_flag & ST_NOEXEC) != 0) fail(ErrorCode::unavailable, "it is mounted noexec");
  if (absolute->find_first_of(" :$") != std::string::npos) {
    fail(ErrorCode::unavailable, "LD_PRELOAD cannot hold its name");
  }
  std::string path = *absolute + "/cuprobe-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) fail(ErrorCode::unavailable, system_message(errno));
  auto folder = std::make_unique<TemporaryFolder>(path, files);
  for (const PreloadFolder::File& file : files) folder->write(file);
  return folder;
}

}  // namespace

std::unique_ptr<PreloadFolder> make_preload_folder(const std::vector<PreloadFolder::File>& files) {
  std::vector<std::string> parents{"/tmp", "/var/tmp", "/dev/shm"};
  if (const auto chosen = environment_variable("TMPDIR")) parents.insert(parents.begin(), *chosen);
  std::vector<std::string> refusals;
  for (const std::string& parent : parents) {
    auto folder = guarded(parent, [&] { return make_in(parent, files); });
    if (folder) return std::move(*folder);
    refusals.push_back(cat(parent, ": ", folder.error().cause));
  }
  fail(ErrorCode::unavailable, cat("no temporary folder will do (", join(refusals, "; "), ')'));
}

}  // namespace cuprobe
