// A server with two workers, which take requests from a pipe and log them: server LOG.csv
// /search computes for long, /upload sleeps, and /home does little.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { HOME, SEARCH, UPLOAD, WORKERS = 2, ROUNDS = 4 };

static const char *const PATHS[] = {"/home", "/search", "/upload"};
static int queue[2];
static FILE *requests;

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void render(void) {
  for (volatile int i = 0; i < 200000; i++) continue;
}

static void scan_every_row(void) {
  for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.03;
       seconds(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (volatile int i = 0; i < 200000; i++) continue;
  }
}

static void *serve(void *unused) {
  for (unsigned char path; read(queue[0], &path, 1) == 1;) {
    double start = seconds(CLOCK_REALTIME);
    if (path == SEARCH) scan_every_row();
    if (path == UPLOAD) usleep(10000);
    render();
    fprintf(requests, "%.6f,%s,%.3f,%d\n", start, PATHS[path],
            (seconds(CLOCK_REALTIME) - start) * 1e3, gettid());
  }
  return unused;
}

int main(int count, char **arguments) {
  if (count != 2 || pipe(queue) || !(requests = fopen(arguments[1], "w"))) return 1;
  fputs("time,path,ms,tid\n", requests);
  pthread_t workers[WORKERS];
  for (int i = 0; i < WORKERS; i++) pthread_create(&workers[i], NULL, serve, NULL);
  for (int i = 0; i < ROUNDS; i++) {
    static const unsigned char ROUND[] = {HOME, SEARCH, HOME, UPLOAD, HOME};
    if (write(queue[1], ROUND, sizeof ROUND) < 0) return 1;
  }
  close(queue[1]);
  for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
  return fclose(requests);
}
