// Records each program that is started, so that one which never takes this library is noticed.
// libc's ways to start one do not call each other through the loader, so each needs a stand-in.
#include <alloca.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tool/watch/basics.hpp"
#include "tool/watch/definitions.hpp"
#include "tool/watch/event.hpp"
#include "tool/watch/recorder.hpp"

namespace cuprobe::watch {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  Words, Words);

struct Next {
  int (*execv)(const char*, Words);
  int (*execvp)(const char*, Words);
  int (*execve)(const char*, Words, Words);
  int (*execvpe)(const char*, Words, Words);
  int (*fexecve)(int, Words, Words);
  int (*execveat)(int, const char*, Words, Words, int);
  int (*system)(const char*);
  FILE* (*popen)(const char*, const char*);
} next_calls;

/// The calls are found at the start, while no other thread can change the loader's list.
[[gnu::constructor]] void find_next_calls() {
#define CUPROBE_FIND(call) \
  next_calls.call = reinterpret_cast<decltype(next_calls.call)>(next_definition(#call))
  CUPROBE_FIND(execv);
  CUPROBE_FIND(execvp);
  CUPROBE_FIND(execve);
  CUPROBE_FIND(execvpe);
  CUPROBE_FIND(fexecve);
  CUPROBE_FIND(execveat);
  CUPROBE_FIND(system);
  CUPROBE_FIND(popen);
#undef CUPROBE_FIND
}

const Next& next() {
  if (next_calls.popen == nullptr) find_next_calls();
  return next_calls;
}

/// Tells whether a program that gets this environment will preload us. Where it no longer could,
/// as after the end of the run, this takes our entry out, or its loader would print an error.
bool pass_preload_on(Words environment) {
  const KeepErrno keep_errno;
  bool preloads = false;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (!starts_with(*environment, "LD_PRELOAD=")) continue;
    char* ours = std::strstr(*environment, own_path());
    preloads = ours != nullptr && can_record();
    if (ours == nullptr || preloads) continue;
    // The entry holds a path that was made up for this run, so it is no constant, and is writable.
    const char* rest = ours + std::strlen(own_path());
    if (*rest == ':') ++rest;
    std::memmove(ours, rest, std::strlen(rest) + 1);
  }
  return preloads;
}

EventId record_launch(const char* name, Words environment, bool keeps_preload) {
  const KeepErrno keep_errno;
  Event event = event_of(EventKind::launched);
  event.keeps_preload = keeps_preload;
  // The buffer is short, since this may run on the small stack of a child that was made by clone.
  std::array<char, 512> folder{};
  syscall(SYS_getcwd, folder.data(), folder.size());
  return record(event, {name, folder.data(), variable_in(environment, "LD_LIBRARY_PATH=")});
}

template <class Exec>
int replace_process(const char* name, Words environment, Exec exec) {
  await_start(getpid(), &Meeting::executing,
              record_launch(name, environment, pass_preload_on(environment)));
  const int result = exec();
  stop_awaiting(getpid(), &Meeting::executing);
  return result;
}

int spawn(Spawn* real, pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, Words words, Words environment) {
  const bool keeps_preload = pass_preload_on(environment);
  pid_t child = 0;
  const int error = real(&child, name, actions, attributes, words, environment);
  if (error != 0) return error;
  await_start(child, &Meeting::spawned, record_launch(name, environment, keeps_preload));
  if (pid != nullptr) *pid = child;
  return 0;
}

/// system and popen do not tell their child's pid, so its start cannot be awaited. Their shell is
/// taken to be watched unless the environment prevents it.
void start_shell(const char* command) {
  if (pass_preload_on(environ) || command == nullptr) return;
  // Only the program's name is recorded, since arguments and assignments can hold tokens.
  std::array<char, 256> program{};
  const std::size_t length = std::strcspn(command, " \t\n;&|<>()=$`'\"");
  const bool is_name = length > 0 && length < program.size() && command[length] != '=';
  if (is_name) std::memcpy(program.data(), command, length);
  add_one(record_launch(is_name ? program.data() : "/bin/sh", environ, false));
}

/// Gathers the words of an execl for `exec`, and leaves `rest` behind their closing null.
template <class Exec>
int with_words(const char* first, va_list& rest, Exec exec) {
  va_list counting;
  va_copy(counting, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  const int result = exec(words);
  va_end(rest);
  return result;
}

}  // namespace

CUPROBE_EXPORT int execv(const char* path, Words words) noexcept {
  return replace_process(path, environ, [&] { return next().execv(path, words); });
}

CUPROBE_EXPORT int execvp(const char* name, Words words) noexcept {
  return replace_process(name, environ, [&] { return next().execvp(name, words); });
}

CUPROBE_EXPORT int execve(const char* path, Words words, Words environment) noexcept {
  return replace_process(path, environment,
                         [&] { return next().execve(path, words, environment); });
}

CUPROBE_EXPORT int execvpe(const char* name, Words words, Words environment) noexcept {
  return replace_process(name, environment,
                         [&] { return next().execvpe(name, words, environment); });
}

CUPROBE_EXPORT int fexecve(int file, Words words, Words environment) noexcept {
  return replace_process(words[0], environment,
                         [&] { return next().fexecve(file, words, environment); });
}

CUPROBE_EXPORT int execveat(int folder, const char* path, Words words, Words environment,
                            int flags) noexcept {
  if (next().execveat == nullptr) {  // glibc has it only from 2.34 on.
    errno = ENOSYS;
    return -1;
  }
  return replace_process(words[0], environment,
                         [&] { return next().execveat(folder, path, words, environment, flags); });
}

CUPROBE_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_words(first, rest, [&](Words words) { return execv(path, words); });
}

CUPROBE_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_words(first, rest, [&](Words words) { return execvp(name, words); });
}

CUPROBE_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return with_words(first, rest,
                    [&](Words words) { return execve(path, words, va_arg(rest, Words)); });
}

/// Defines `function`, which goes on to that version of `call`.
#define CUPROBE_SPAWN(function, call, version)                                         \
  CUPROBE_EXPORT int function(                                                         \
      pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,         \
      const posix_spawnattr_t* attributes, Words words, Words environment) {           \
    auto* real = reinterpret_cast<Spawn*>(next_definition_of_version(#call, version)); \
    return spawn(real, pid, name, actions, attributes, words, environment);            \
  }

#if defined(__x86_64__)
// Of the calls that we stand in for, only these have versions that differ: the old one runs a file
// without "#!" in the shell, and the new one fails. Each program must get the one that it links.
CUPROBE_SPAWN(cuprobe_old_spawn, posix_spawn, "GLIBC_2.2.5")
CUPROBE_SPAWN(cuprobe_old_spawnp, posix_spawnp, "GLIBC_2.2.5")
CUPROBE_SPAWN(cuprobe_spawn, posix_spawn, "GLIBC_2.15")
CUPROBE_SPAWN(cuprobe_spawnp, posix_spawnp, "GLIBC_2.15")
asm(".symver cuprobe_old_spawn, posix_spawn@GLIBC_2.2.5");
asm(".symver cuprobe_old_spawnp, posix_spawnp@GLIBC_2.2.5");
asm(".symver cuprobe_spawn, posix_spawn@@GLIBC_2.15");
asm(".symver cuprobe_spawnp, posix_spawnp@@GLIBC_2.15");
#else
CUPROBE_SPAWN(posix_spawn, posix_spawn, "GLIBC_2.17")
CUPROBE_SPAWN(posix_spawnp, posix_spawnp, "GLIBC_2.17")
#endif
#undef CUPROBE_SPAWN

CUPROBE_EXPORT int system(const char* command) {
  start_shell(command);
  return next().system(command);
}

CUPROBE_EXPORT FILE* popen(const char* command, const char* mode) {
  start_shell(command);
  return next().popen(command, mode);
}

}  // namespace cuprobe::watch
