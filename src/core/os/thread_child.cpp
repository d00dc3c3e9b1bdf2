// Holds the driver on a thread, which the caller can leave behind if it hangs.
#include "core/os/thread_child.hpp"

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/child.hpp"
#include "core/os/process.hpp"

namespace cuprobe {
namespace {

using Clock = std::chrono::steady_clock;

/// All that the thread touches, since it may outlive its caller.
struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  bool started = false;
  bool closed = false;
  bool has_request = false;  ///< While it is set, the message and the payload are the thread's.
  Message message;
  std::string payload;
};

void answer_open(const std::string& name, Message& message) {
  const SharedLibrary library = SharedLibrary::open(name);
  const std::string text =
      library.handle != nullptr ? library.path().value_or(name) : library.error;
  message.address = library.handle;
  message.text[text.copy(message.text.data(), message.text.size() - 1)] = '\0';
}

void answer(Message& message, const std::string& payload) {
  if (message.kind == Message::Kind::open) answer_open(payload, message);
  if (message.kind == Message::Kind::find) {
    message.address = SharedLibrary{message.address, ""}.symbol(payload.c_str());
  }
  if (message.kind == Message::Kind::call) message.status = invoke(message, payload.c_str());
}

void serve(Mailbox& box) {
  std::unique_lock lock(box.mutex);
  box.started = true;
  for (;;) {
    box.changed.wait(lock, [&] { return box.has_request || box.closed; });
    if (box.closed) return;
    lock.unlock();
    try {
      answer(box.message, box.payload);
    } catch (const std::bad_alloc&) {
      box.message.address = nullptr;
    }
    lock.lock();
    box.has_request = false;
    box.changed.notify_all();
  }
}

class ThreadChild final : public Child {
 public:
  ThreadChild(const std::vector<Setting>& settings, std::chrono::milliseconds timeout)
      : time_left_(timeout) {
    if (!settings.empty()) {
      refusal_ = "a thread has no environment of its own";
    } else if (!start_detached([box = box_] { serve(*box); })) {
      refusal_ = "no thread could be started";
    }
  }

  ~ThreadChild() override {
    const std::lock_guard lock(box_->mutex);
    box_->closed = true;
    box_->changed.notify_all();
  }

  std::optional<Loss> exchange(Message& message, std::string_view payload) override {
    if (refusal_ != nullptr) return Loss{Loss::Kind::not_started, refusal_};
    if (time_left_ <= Clock::duration::zero()) return Loss{Loss::Kind::timed_out, ""};
    std::unique_lock lock(box_->mutex);
    box_->message = message;
    box_->payload = payload;
    box_->has_request = true;
    box_->changed.notify_all();

    const auto deadline = Clock::now() + time_left_;
    if (box_->changed.wait_until(lock, deadline, [&] { return !box_->has_request; })) {
      time_left_ = deadline - Clock::now();
      message = box_->message;
      return std::nullopt;
    }
    if (box_->started) return Loss{Loss::Kind::timed_out, ""};
    return Loss{Loss::Kind::not_started, "its thread did not start, as none can within DllMain"};
  }

 private:
  std::shared_ptr<Mailbox> box_ = std::make_shared<Mailbox>();
  Clock::duration time_left_;
  const char* refusal_ = nullptr;
};

}  // namespace

std::unique_ptr<Child> start_thread_child(const std::vector<Setting>& settings,
                                          std::chrono::milliseconds timeout) {
  return std::make_unique<ThreadChild>(settings, timeout);
}

}  // namespace cuprobe
