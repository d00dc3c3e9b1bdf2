#include "core/process/inspect.hpp"

#include <cuprobe/process.hpp>
#include <cuprobe/summary.hpp>

#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/window.hpp"
#include "core/os/files.hpp"

namespace cuprobe {

// Joins the readers to the places where bytes come from.

namespace {

Binary read_named(Source& source, const std::string& name, const ReadContext& context) {
  Binary binary = read_binary(source, context);
  binary.path = name;
  log::debug("read ", name, " (", binary.format,
             "): ", count_of(binary.containers.size(), "container"));
  return binary;
}

Result<Binary> inspect_address(std::uint64_t address, const InspectOptions& options) {
  const auto modules = guarded("", [] { return loaded_modules(0); });
  if (!modules) return modules.error();
  const Module* module = find_first(*modules, [&](const Module& m) { return m.holds(address); });
  return guarded(module != nullptr ? module->path : "", [&] {
    auto binary = module != nullptr ? read_module(0, *module, {options}) : std::nullopt;
    if (!binary) fail(ErrorCode::invalid_argument, "no loaded module holds " + hex(address));
    return std::move(*binary);
  });
}

}  // namespace

std::optional<Binary> read_module(int pid, const Module& module, ReadContext context) {
  std::unique_ptr<Source> source = open_module_file(pid, module);
  if (!source) {
    log::debug("the file of ", module.path, " is gone or forbidden, so reading its memory");
    source = open_module_memory(pid, module);
    context.loaded_at = module.mappings.front().addresses.offset;
  }
  // Only Linux lists mapped data among the modules.
  if (kIsLinux && !starts_with(source->read_some({0, kElfMagic.size()}), kElfMagic)) {
    return std::nullopt;
  }
  return read_named(*source, module.path, context);
}

Result<Binary> inspect_file_until(const std::atomic<bool>& stop, const std::string& path,
                                  const InspectOptions& options, Threads threads) {
  return guarded(path, [&] {
    FileSource file(path);
    StoppableSource source(file, stop);
    ReadContext context{options};
    context.threads = threads;
    context.open_beside = [&](const std::string& member) {
      fail_if_stopped(stop);
      return std::make_unique<FileSource>(path_beside(path, member));
    };
    return read_named(source, path, context);
  });
}

Result<Binary> inspect_file(const std::string& path, const InspectOptions& options) {
  return inspect_file_until({false}, path, options, Threads::one);
}

Result<Binary> inspect_buffer(const void* data, std::size_t size, const std::string& name,
                              const InspectOptions& options) {
  return guarded(name, [&] {
    if (data == nullptr && size != 0) fail(ErrorCode::invalid_argument, "the buffer is null");
    BufferSource buffer({static_cast<const char*>(data), size});
    return read_named(buffer, name, {options});
  });
}

Result<Binary> inspect_self(const InspectOptions& options) {
  return inspect_address(executable_address(), options);
}

Result<Binary> inspect_module(const void* address, const InspectOptions& options) {
  return inspect_address(module_address(address), options);
}

#ifndef CUPROBE_TWO_FILES
Result<Binary> inspect_stream(const StreamReader& read, const std::string& name,
                              const InspectOptions& options) {
  return guarded(name, [&] {
    if (!read) fail(ErrorCode::invalid_argument, "the reader is empty");
    StreamSource stream(std::cref(read));
    return read_named(stream, name, {options});
  });
}

Result<std::vector<Result<Binary>>> inspect_process(int pid, const InspectOptions& options) {
  return guarded(cat("pid ", pid), [&] {
    const std::vector<Module> modules = loaded_modules(pid);
    if (modules.empty()) fail(ErrorCode::unreadable, "it has no modules: it may have exited");
    std::vector<Result<Binary>> results;
    for (const Module& module : modules) {
      auto read = guarded(module.path, [&] { return read_module(pid, module, {options}); });
      if (!read) {
        results.emplace_back(read.error());
      } else if (std::optional<Binary>& binary = *read) {
        results.emplace_back(std::move(*binary));
      }
    }
    return results;
  });
}

Result<ProcessAssessment> assess_process(const Platform& platform, int pid, const Policy& policy) {
  const auto modules = inspect_process(pid);
  if (!modules) return modules.error();
  ProcessAssessment process;
  for (const Result<Binary>& module : *modules) {
    if (!module) {
      process.errors.push_back(module.error());
      continue;
    }
    process.modules.push_back({module->path, assess(*module, platform, policy)});
    for (const std::string& compiler : summarize(*module).runtime_compilers) {
      insert_sorted(process.runtime_compilers, compiler);
    }
  }
  std::stable_sort(process.modules.begin(), process.modules.end(),
                   [](const auto& a, const auto& b) {
                     return concern_of(a.assessment) > concern_of(b.assessment);
                   });
  return process;
}
#endif

}  // namespace cuprobe
