// Starts Python twice, and runs some code in each. Usage: embed CODE LIBPYTHON
#include <dlfcn.h>
#include <stdlib.h>

void Py_Initialize(void);
int PyRun_SimpleString(const char*);
int Py_FinalizeEx(void);

int main(int count, char** words) {
  for (int round = 0; count == 3 && round < 2; ++round) {
#ifdef LOADS_LATER
    void* library = dlopen(words[2], RTLD_NOW);
    if (library == NULL) return 1;
#define CALL(function) ((__typeof__(&function))dlsym(library, #function))
#else
#define CALL(function) function
#endif
    CALL(Py_Initialize)();
    if (CALL(PyRun_SimpleString)(words[1]) != 0 || CALL(Py_FinalizeEx)() != 0) return 2;
#ifdef LOADS_LATER
    if (dlclose(library) != 0) return 3;
#endif
    void* volatile block = malloc(10);
    free(block);
  }
  return 0;
}
