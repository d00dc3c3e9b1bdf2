// Runs the function whose address is in CUPROBE_TEST_HOOK while it is being loaded.
#include <cstdlib>
#include <functional>

__attribute__((constructor)) static void run_hook() {
  const char* const address = std::getenv("CUPROBE_TEST_HOOK");
  if (address == nullptr) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the test gives the address.
  (*reinterpret_cast<std::function<void()>*>(std::strtoull(address, nullptr, 10)))();
}
