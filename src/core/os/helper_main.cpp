#include "core/os/helper.hpp"

int main() { cuprobe::run_helper(); }
