// Makes libc keep blocks of every kind. With an argument, also leaks blocks that libc gave it.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

static void* volatile leaked;

static void nothing(void) {}
static void* idle(void* unused) { return unused; }
static void leak_once(void) { leaked = strdup("in a callback"); }
static void* leak_in_thread(void* text) { return strdup(text); }

static void run_thread(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, "in a thread");
  pthread_join(thread, NULL);
}

static struct addrinfo* look_up_loopback(void) {
  struct addrinfo* addresses = NULL;
  getaddrinfo("127.0.0.1", "ssh", NULL, &addresses);
  return addresses;
}

static void make_libc_keep_blocks(void) {
  puts(setlocale(LC_ALL, "C.UTF-8"));
  printf("%d %ls %s %s\n", getchar(), L"wide", strerror(ENOENT), strerror(9999));
  setenv("TZ", "Europe/Paris", 1);
  const time_t then = 86400;
  puts(asctime(localtime(&then)));
  printf("%p %p\n", (void*)getpwuid(0), (void*)getgrgid(0));
  freeaddrinfo(look_up_loopback());
  iconv_close(iconv_open("UTF-16", "ISO-8859-2"));
  freelocale(newlocale(LC_ALL_MASK, "C.utf8", NULL));
  dlclose(dlopen("libm.so.6", RTLD_NOW));
  if (dlopen("absent.so", RTLD_NOW) == NULL) puts(dlerror());
  for (int count = 0; count < 100; ++count) {
    atexit(nothing);
    pthread_atfork(nothing, NULL, NULL);
  }
  run_thread(idle);
}

static void leak_formatted(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* text;
  if (vasprintf(&text, format, arguments) > 0) leaked = text;
  va_end(arguments);
}

static void leak(void) {
  char* text = NULL;
  size_t size = 0;
  FILE* file = fopen("/etc/passwd", "r");
  if (getline(&text, &size, file) > 0 && asprintf(&text, "%300d", 1) > 0) leaked = text;
  leak_formatted("%200d", 2);
  leaked = opendir("/");
  leaked = realpath("/etc", NULL);
  leaked = look_up_loopback();
  struct dirent** entries;
  scandir(".", &entries, NULL, NULL);
  static regex_t pattern;
  regcomp(&pattern, "a[bc]+", REG_EXTENDED);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, leak_once);
  run_thread(leak_in_thread);
}

int main(int count, char** arguments) {
  (void)arguments;
  make_libc_keep_blocks();
  if (count > 1) leak();
  return 0;
}
