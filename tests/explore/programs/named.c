// Threads get their names in each way that there is, and allocate from the same stack.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

void* volatile kept;
sem_t has_started, is_named;

__attribute__((noinline)) void work(int count, size_t size) {
  for (int index = 0; index < count; ++index) kept = malloc(size);
}

void* worker(void* name) {
  pthread_setname_np(pthread_self(), name);
  work(100, 10);
  return NULL;
}

void* renamed(void* unused) {
  prctl(PR_SET_NAME, "before");
  for (volatile int round = 0; round < 2; ++round) {
    work(50 + round, 1000);
    if (round == 1) break;
    sem_post(&has_started);
    sem_wait(&is_named);
  }
  return unused;
}

int main(int count, char** words) {
  pthread_t thread;
  sem_init(&has_started, 0, 0);
  sem_init(&is_named, 0, 0);
  pthread_create(&thread, NULL, renamed, NULL);
  sem_wait(&has_started);
  pthread_setname_np(thread, "after\033[m");
  sem_post(&is_named);
  pthread_join(thread, NULL);
  for (int index = 0; index < 300; ++index) {
    char name[16] = "worker";
    if (count > 1) snprintf(name, sizeof name, "%s-%d", words[1], index);
    pthread_create(&thread, NULL, worker, name);
    pthread_join(thread, NULL);
  }
  return 0;
}
