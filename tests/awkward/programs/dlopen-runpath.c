// A library finds its back end through its own RUNPATH. The loader takes the
// search path from dlopen's caller, so a wrapper around dlopen breaks this.
// lib: backends/libbackend.so -DBACKEND
// lib: libfront.so -DFRONT -ldl -Wl,--enable-new-dtags,-rpath,$ORIGIN/backends
// build: -L. -lfront -Wl,--enable-new-dtags,-rpath,$ORIGIN
// expect: peak-in backend_workspace 345000
// expect: peak-in front_start 345000
// expect: exit 0
#include <dlfcn.h>
#include <stdlib.h>

int front_load(void);
void front_start(void);

#if defined BACKEND

__attribute__((noinline)) void backend_workspace(void* volatile* slot) { *slot = malloc(345000); }

#elif defined FRONT

static void (*workspace)(void* volatile*);

int front_load(void) {
  void* backend = dlopen("libbackend.so", RTLD_NOW);
  if (backend) workspace = (void (*)(void* volatile*))dlsym(backend, "backend_workspace");
  return workspace != NULL;
}

__attribute__((noinline)) void front_start(void) {
  void* volatile block;
  workspace(&block);
  free(block);
}

#else

int main(void) {
  if (!front_load()) return 1;
  front_start();
  return 0;
}

#endif
