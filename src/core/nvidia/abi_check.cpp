// Compares our declarations with the toolkit's cuda.h. It makes no code, and is built wherever that
// header is found.
#include CUPROBE_CUDA_H
#include <string_view>
#include <type_traits>

#include <cuprobe/device.hpp>

#include "core/nvidia/api.hpp"
#include "core/nvidia/releases.hpp"

namespace cuprobe {
namespace {

/// A type as the calling convention sees it: an enumeration is an int, and a handle is a void*.
template <class T, class = void>
struct Erased {
  using Type = T;
};
template <class T>
struct Erased<T, std::enable_if_t<std::is_enum_v<T> && sizeof(T) == sizeof(int)>> {
  using Type = int;
};
template <class T>
struct Erased<T*> {
  using Type = typename Erased<T>::Type*;
};
template <>
struct Erased<CUcontext> : Erased<void*> {};
template <>
struct Erased<CUmodule> : Erased<void*> {};
template <>
struct Erased<CUuuid> : Erased<Uuid> {};
template <class Return, class... Parameters>
struct Erased<Return(Parameters...)> {
  using Type = typename Erased<Return>::Type(typename Erased<Parameters>::Type...);
};
static_assert(sizeof(CUuuid) == sizeof(Uuid));

// cuda.h 13 renames cuDeviceGetUuid to its second version. We call both on purpose.
#define CUPROBE_EXPANDED(symbol) #symbol
#define CUPROBE_CALL(member, symbol, need, ...)                                          \
  static_assert(std::is_same_v<Erased<decltype(&::symbol)>::Type, int (*)(__VA_ARGS__)>, \
                "cuda.h gives " #symbol " another signature");                           \
  static_assert(std::string_view(CUPROBE_EXPANDED(symbol)) == #symbol ||                 \
                    std::string_view(#symbol) == "cuDeviceGetUuid",                      \
                "cuda.h renames " #symbol " to a newer version");
#include "core/nvidia/calls.inc"
#define CUPROBE_VALUE_IF_DECLARED(name)                            \
  template <class Enum>                                            \
  constexpr auto value_of_##name(int)->decltype(int{Enum::name}) { \
    return Enum::name;                                             \
  }                                                                \
  template <class Enum>                                            \
  constexpr int value_of_##name(long) {                            \
    return kUndeclared;                                            \
  }
constexpr int kUndeclared = -1;

constexpr bool agrees(int id, int declared) {
  // Before 12.0, these two names belonged to 93 and 94.
  if (CUDA_VERSION < 12000 && (id == 122 || id == 123)) return true;
  constexpr int kLastOfCuda13 = 147;
  return declared == id ||
         (declared == kUndeclared && (CUDA_VERSION < 13000 || id > kLastOfCuda13));
}

#define CUPROBE_ATTRIBUTE(id, name)                                                     \
  CUPROBE_VALUE_IF_DECLARED(CU_DEVICE_ATTRIBUTE_##name)                                 \
  static_assert(agrees(id, value_of_CU_DEVICE_ATTRIBUTE_##name<CUdevice_attribute>(0)), \
                "cuda.h has another number for " #name);
#include "core/nvidia/attributes.inc"
constexpr bool is_recent(int code) {
  return code == status::INSUFFICIENT_LOADER_VERSION || code == status::FABRIC_NOT_READY;
}

#define CUPROBE_STATUS(value, name, usual_cause)                                                  \
  CUPROBE_VALUE_IF_DECLARED(CUDA_ERROR_##name)                                                    \
  static_assert(value_of_CUDA_ERROR_##name<CUresult>(0) == (value) ||                             \
                    (value_of_CUDA_ERROR_##name<CUresult>(0) == kUndeclared && is_recent(value)), \
                "cuda.h has another number for " #name);
#include "core/nvidia/statuses.inc"

static_assert(CUDA_SUCCESS == status::SUCCESS);
static_assert(CU_MODULE_EAGER_LOADING == kEagerLoading && CU_MODULE_LAZY_LOADING == kLazyLoading);
static_assert(CU_COMPUTEMODE_DEFAULT == static_cast<int>(ComputeMode::shared));
static_assert(CU_COMPUTEMODE_PROHIBITED == static_cast<int>(ComputeMode::prohibited));
static_assert(CU_COMPUTEMODE_EXCLUSIVE_PROCESS == static_cast<int>(ComputeMode::exclusive_process));

}  // namespace
}  // namespace cuprobe
