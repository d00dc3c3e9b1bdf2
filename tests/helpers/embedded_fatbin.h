/* Gives a program built without nvcc a fatbin of its own: the file that EMBEDDED_FATBIN names. */
#pragma once

__asm__(
    ".pushsection .nv_fatbin, \"a\"\n"
    ".balign 8\n"
    ".incbin \"" EMBEDDED_FATBIN
    "\"\n"
    ".popsection");
