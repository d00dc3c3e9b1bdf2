// The child is cuprobe-helper.exe, where that lies beside this code, and otherwise a thread. Linux
// runs its helper from memory, which Windows cannot do.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/paths.hpp"
#include "core/base/text.hpp"
#include "core/os/child.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"
#include "core/os/thread_child.hpp"
#include "core/os/windows.hpp"

namespace cuprobe {
namespace {

std::string helper_path() {
  const std::uint64_t self = module_address(reinterpret_cast<const void*>(&helper_path));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a module's handle is its address.
  const auto file = module_path(reinterpret_cast<HMODULE>(self));
  return file ? path_beside(*file, "cuprobe-helper.exe") : "";
}

/// It opens the pipe by name, so that it inherits no handle. The job ends it if the host dies.
class Helper final : public Child {
 public:
  Helper(const std::vector<Setting>& settings, std::chrono::milliseconds timeout)
      : time_left_(timeout) {
    const std::string name = cat(R"(\\.\pipe\cuprobe-)", ::GetCurrentProcessId(), '-',
                                 reinterpret_cast<std::uintptr_t>(event_.get()));
    pipe_.reset(::CreateNamedPipeA(
        name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, 0, 0, 0, nullptr));
    std::string line = "cuprobe-helper " + name;
    for (const auto& [key, value] : settings) line += cat(' ', key, '=', value ? value : "");
    if (pipe_.get() == INVALID_HANDLE_VALUE || !launch(to_wide(line))) {
      loss_ = {Loss::Kind::not_started, cat("Windows error ", ::GetLastError())};
    } else if (!finish(::ConnectNamedPipe(pipe_.get(), fresh())) &&
               loss_->kind == Loss::Kind::crashed) {
      loss_ = {Loss::Kind::not_started, "it ended before its first answer"};
    }
  }

  ~Helper() override {
    constexpr DWORD kLongestExitMs = 2000;  // The host may want the GPU next.
    if (process_ && ::TerminateProcess(process_.get(), 0) != 0) {
      ::WaitForSingleObject(process_.get(), kLongestExitMs);
    }
  }

  std::optional<Loss> exchange(Message& message, std::string_view payload) override {
    if (message.kind != Message::Kind::open) return transact(message, payload);
    const std::string name(payload);
    if (transact(message, from_wide(native_name(name)))) return loss_;
    const std::string text = message.address ? portable_path(to_wide(message.text.data()))
                                             : cat(name, ": ", why_not_loaded(message.status));
    message.text[text.copy(message.text.data(), message.text.size() - 1)] = '\0';
    return std::nullopt;
  }

 private:
  std::optional<Loss> transact(Message& message, std::string_view payload) {
    message.payload_bytes = payload.size();
    if (!loss_ && send(&message, sizeof message) && send(payload.data(), payload.size())) {
      auto* const bytes = reinterpret_cast<char*>(&message);
      for (DWORD done = 0; !loss_ && done < sizeof message; done += moved_) {
        finish(::ReadFile(pipe_.get(), bytes + done, sizeof message - done, nullptr, fresh()));
      }
    }
    return loss_;
  }

  bool launch(std::wstring line) {
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    PROCESS_INFORMATION started{};
    if (::CreateProcessW(native_path(helper_path()).c_str(), line.data(), nullptr, nullptr, FALSE,
                         DETACHED_PROCESS, nullptr, nullptr, &startup, &started) == 0) {
      return false;
    }
    ::CloseHandle(started.hThread);
    process_.reset(started.hProcess);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    ::SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits,
                              sizeof limits);
    ::AssignProcessToJobObject(job_.get(), process_.get());
    return true;
  }

  OVERLAPPED* fresh() {
    operation_ = {};
    operation_.hEvent = event_.get();
    return &operation_;
  }

  bool send(const void* bytes, std::size_t size) {
    return size == 0 ||
           finish(::WriteFile(pipe_.get(), bytes, static_cast<DWORD>(size), nullptr, fresh()));
  }

  /// Waits for the operation that has just returned `result`. False, with a loss, where it fails.
  bool finish(BOOL result) {
    const DWORD error = result != 0 ? ERROR_IO_PENDING : ::GetLastError();
    if (error == ERROR_PIPE_CONNECTED) return true;
    if (error == ERROR_IO_PENDING) {
      if (!wait_for({event_.get(), process_.get()})) ::CancelIo(pipe_.get());
      if (::GetOverlappedResult(pipe_.get(), &operation_, &moved_, TRUE) != 0) return true;
    }
    DWORD status = 0;
    wait_for({process_.get()});
    ::GetExitCodeProcess(process_.get(), &status);
    loss_ = status == STILL_ACTIVE ? Loss{Loss::Kind::timed_out, ""}
                                   : Loss{Loss::Kind::crashed, "exit status " + hex(status)};
    return false;
  }

  /// Waits for any of them, and says whether it was the first.
  bool wait_for(std::initializer_list<HANDLE> handles) {
    const auto start = std::chrono::steady_clock::now();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(time_left_).count();
    const DWORD woken = ::WaitForMultipleObjects(handles.size(), handles.begin(), FALSE,
                                                 left > 0 ? static_cast<DWORD>(left) : 0);
    time_left_ -= std::chrono::steady_clock::now() - start;
    return woken == WAIT_OBJECT_0;
  }

  Handle event_{::CreateEventW(nullptr, TRUE, FALSE, nullptr)};
  Handle job_{::CreateJobObjectW(nullptr, nullptr)};
  Handle pipe_;
  Handle process_;
  OVERLAPPED operation_{};
  DWORD moved_ = 0;
  std::chrono::steady_clock::duration time_left_;
  std::optional<Loss> loss_;
};

}  // namespace

bool child_is_a_process() { return is_regular_file(helper_path()); }

std::unique_ptr<Child> start_child(const std::vector<Setting>& settings,
                                   std::chrono::milliseconds timeout) {
  if (!child_is_a_process()) return start_thread_child(settings, timeout);
  return std::make_unique<Helper>(settings, timeout);
}

}  // namespace cuprobe
