// Chooses between a CUDA plug-in and a CPU one at start-up, on any machine.
#include <iostream>

#include <cuprobe/cuprobe.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: choose_backend CUDA_PLUGIN CPU_PLUGIN\n";
    return 2;
  }
  const cuprobe::BackendChoice choice = cuprobe::choose_backend(argv[1]);
  std::cout << choice.message << "\nLoad " << (choice.usable ? argv[1] : argv[2]) << '\n';
}
