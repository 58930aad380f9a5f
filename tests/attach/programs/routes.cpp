// On each SIGUSR1, one allocation and one free of each size from 7001 to 7008, each by another
// route. It also frees a block from before, and keeps one of 7009 bytes.
#include <dlfcn.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

void* (*volatile saved_malloc)(size_t);
void (*volatile saved_free)(void*);
void* volatile kept;
char text[7003];

int main() {
  saved_malloc = malloc;
  saved_free = free;
  memset(text, 'x', 7002);
  kept = malloc(7009);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  puts("ready");
  for (int signal = 0;
       fflush(stdout) == 0 && sigwait(&signals, &signal) == 0 && signal == SIGUSR1;) {
    free(malloc(7001));
    char* volatile array = new char[7002];
    delete[] array;
    free(strdup(text));
    saved_free(saved_malloc(7004));
    saved_free(malloc(7005));
    void* plugin = dlopen("./plugin.so", RTLD_NOW);
    reinterpret_cast<void (*)(size_t)>(dlsym(plugin, "plugin_pair"))(7006);
    dlclose(plugin);
    free(reinterpret_cast<void* (*)(size_t)>(dlsym(RTLD_DEFAULT, "malloc"))(7007));
    void* volatile none = nullptr;
    free(realloc(none, 7008));
    free(kept);
    kept = malloc(7009);
    puts("done");
  }
}
