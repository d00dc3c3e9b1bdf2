/* The version of these headers. Shared by the C and C++ APIs. */
#ifndef CUPROBE_VERSION_H
#define CUPROBE_VERSION_H

#define CUPROBE_VERSION_MAJOR 1
#define CUPROBE_VERSION_MINOR 2
#define CUPROBE_VERSION_PATCH 0

/** 10203 for 1.2.3, for use in `#if`. */
#define CUPROBE_VERSION_NUMBER \
  (CUPROBE_VERSION_MAJOR * 10000 + CUPROBE_VERSION_MINOR * 100 + CUPROBE_VERSION_PATCH)

#endif
