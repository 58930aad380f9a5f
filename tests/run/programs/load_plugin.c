// A C program that loads ./plugin.so, and with it a C++ runtime that the global scope lacks.
#include <dlfcn.h>
#include <stddef.h>

int main(void) {
  void* plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
  if (plugin == NULL) return 1;
  return ((int (*)(int))dlsym(plugin, "exercise"))(0);
}
