// Its last thread executes it again as soon as the second is traced, and it then exits with 0.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile pid_t watched;

static void* idle(void* is_watched) {
  if (is_watched != NULL) watched = gettid();
  for (;;) pause();
}

static void* watch(void* program) {
  while (watched == 0) usleep(100);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/status", watched);
  puts("ready");
  fflush(stdout);
  // If it misses that moment, a file tells it to go on.
  for (int is_traced = 0; !is_traced && access("over", F_OK) != 0;) {
    char text[2000] = "";
    FILE* const file = fopen(path, "r");
    is_traced = fread(text, 1, sizeof text - 1, file) > 0 && !strstr(text, "TracerPid:\t0");
    fclose(file);
  }
  execl(program, program, "again", NULL);
  _exit(3);
}

int main(int argc, char** argv) {
  if (argc > 1) return 0;
  pthread_t thread;
  for (int count = 0; count < 300; ++count)
    pthread_create(&thread, NULL, idle, count == 0 ? argv : NULL);
  pthread_create(&thread, NULL, watch, argv[0]);
  idle(NULL);
}
