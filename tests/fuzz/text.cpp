// What people type, kernel names, and the loader's own lists.
#include "core/base/demangle.hpp"
#include "core/ldso/search.hpp"
#include "core/nvidia/releases.hpp"
#include "target.hpp"

void fuzz(std::string_view bytes) {
  const auto gpu = cuprobe::parse_gpu(bytes);
  require_printable(gpu ? gpu->label : to_string(gpu.error()));
  if (const auto gpus = cuprobe::parse_gpus(bytes); !gpus) require_printable(gpus.error().cause);
  if (const auto drivers = cuprobe::parse_drivers(bytes); !drivers) {
    require_printable(drivers.error().cause);
  }
  if (const auto driver = cuprobe::parse_driver(bytes)) cuprobe::driver_release(*driver);
  require_printable(cuprobe::printable(cuprobe::demangle(std::string(bytes))));
  static const cuprobe::SystemSearch search;
  search.expand(bytes, "/origin");
  cuprobe::cached_paths(bytes, "libc.so.6");
}
