// Exports just enough to be taken for a Python. Nothing else of it may be read or called.
#include <stdlib.h>

const char* Py_GetVersion(void) { abort(); }
#ifdef VERSION
const unsigned long Py_Version = VERSION;
#endif
#ifdef ALSO
void ALSO(void) { abort(); }
#endif

void* volatile kept;

int main(void) {
  kept = malloc(100000);
  return 0;
}
