// The library that `run` preloads.
#include "tool/watch/driver_calls.cpp"
#include "tool/watch/interposers.cpp"
#include "tool/watch/opens.cpp"
#include "tool/watch/programs.cpp"
#include "tool/watch/recorder.cpp"
