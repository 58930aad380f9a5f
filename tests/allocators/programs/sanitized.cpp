// Has the loader allocate a plug-in's thread-local storage, which is no leak.
#include <dlfcn.h>
#include <pthread.h>

#include "expect.h"

#ifdef PLUG_IN
thread_local char storage[100000];
extern "C" void* touch() { return storage; }
#else
SITE void* in_thread(void*) {
  operator delete(keep(operator new(1000)));
  free(keep(malloc(10)));
  return nullptr;
}

SITE void leaking() { keep(malloc(4242)); }

int main(int count, char**) {
  reinterpret_cast<void* (*)()>(dlsym(dlopen("./plug-in.so", RTLD_NOW), "touch"))();
  pthread_t thread;
  pthread_create(&thread, nullptr, in_thread, nullptr);
  in_thread(nullptr);
  pthread_join(thread, nullptr);
  for (int round = 1; round < count; ++round) leaking();
  EXPECT(in_thread, 2020, 4, 0);
}
#endif
