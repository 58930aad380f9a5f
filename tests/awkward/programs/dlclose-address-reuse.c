// Two plug-ins of the same shape are loaded and unloaded in turn from one call
// site, so the loader normally gives both the same addresses. Their blocks
// outlive them and must keep the right names.
// lib: first.so -DPLUGIN=first_plugin_fill -DSIZE=110000
// lib: other.so -DPLUGIN=other_plugin_fill -DSIZE=230000
// build: -ldl
// expect: peak-in first_plugin_fill 110000
// expect: peak-in other_plugin_fill 230000
// expect: exit 0
#include <dlfcn.h>
#include <stdlib.h>

#ifdef PLUGIN

__attribute__((noinline)) void PLUGIN(void* volatile* slot) { *slot = malloc(SIZE); }

#else

const char* paths[] = {"./first.so", "./other.so"};
const char* entries[] = {"first_plugin_fill", "other_plugin_fill"};
volatile int count = 2;
void* volatile blocks[2];

int main(void) {
  for (int i = 0; i < count; i++) {
    void* plugin = dlopen(paths[i], RTLD_NOW);
    if (!plugin) return 1;
    void (*fill)(void* volatile*) = (void (*)(void* volatile*))dlsym(plugin, entries[i]);
    fill(&blocks[i]);
    dlclose(plugin);
  }
  void* volatile top = malloc(100000);  // The peak comes after both are gone.
  free(top);
  return 0;
}

#endif
