// Joins the readers to the places where bytes come from: files, buffers and loaded modules.
#include "core/process/inspect.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <cuprobe/binary.hpp>
#include <cuprobe/inspect.hpp>
#include <cuprobe/result.hpp>

#include "core/base/failure.hpp"
#include "core/base/log.hpp"
#include "core/base/paths.hpp"
#include "core/base/platform.hpp"
#include "core/base/ranges.hpp"
#include "core/base/source.hpp"
#include "core/base/text.hpp"
#include "core/binary/elf.hpp"
#include "core/binary/read.hpp"
#include "core/binary/stream_source.hpp"
#include "core/os/files.hpp"
#include "core/os/process.hpp"

namespace cuprobe {

namespace {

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

Binary read_named(Source& source, const std::string& name, const ReadContext& context) {
  Binary binary = read_binary(source, context);
  binary.path = name;
  log::debug("read ", name, " (", binary.format,
             "): ", count_of(binary.containers.size(), "container"));
  return binary;
}

Binary read_file_at(const std::string& path, Source& file, ReadContext context) {
  context.open_beside = [&](const std::string& member) {
    return std::make_unique<FileSource>(path_beside(path, member));
  };
  return read_named(file, path, context);
}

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

Result<Binary> inspect_file(const std::string& path, const InspectOptions& options) {
  return guarded(path, [&] {
    FileSource file(path);
    return read_file_at(path, file, {options});
  });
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
#endif

}  // namespace cuprobe
