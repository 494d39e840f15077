// Spends its time under the C library, in the PLT and the vdso, in a thread and in a signal handler.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare(const void *a, const void *b) { return strcmp(a, b); }

static void *sort(void *unused) {
  static _Thread_local char words[500][8];
  for (int round = 0; round < 1000; round++) {
    for (int i = 0; i < 500; i++) words[i][0] = (char)(i * round % 100);
    qsort(words, 500, sizeof words[0], compare);
  }
  return unused;
}

static void on_signal(int number) {
  struct timespec now;
  for (int i = 0; i < 30000 * number; i++) clock_gettime(CLOCK_MONOTONIC, &now);
  sort(NULL);
  signal(number, SIG_DFL);
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, sort, NULL);
  pthread_join(thread, NULL);
  signal(SIGUSR1, on_signal);
  return raise(SIGUSR1);
}
