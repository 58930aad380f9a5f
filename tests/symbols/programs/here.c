// Prints the place of each call to it, as an address in the (position-independent) program's file.
#include <stdio.h>

extern const char __ehdr_start[];

void here(void) { printf("%tx\n", (const char*)__builtin_return_address(0) - 1 - __ehdr_start); }
