// The helper as a program of its own, which the library embeds.
#include "core/os/helper.hpp"

int main() { cuprobe::run_helper(); }
