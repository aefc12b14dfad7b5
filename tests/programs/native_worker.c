// What a framework does for Python: calls back into it, and works for it on a thread with no Python frames.
#include <pthread.h>
#include <semaphore.h>

#include "tests/programs/support.h"

void call_back(void (*function)(void)) { function(); }

static void* work(void* size) {
  start_cuda();
  mark((size_t)size);
  return NULL;
}

void mark_on_worker(size_t size) {
  pthread_t worker;
  pthread_create(&worker, NULL, work, (void*)size);
  pthread_join(worker, NULL);
}

static sem_t asked, answered;
static size_t asked_size;

static void* serve(void* unused) {
  start_cuda();
  while (sem_wait(&asked) == 0) mark(asked_size), sem_post(&answered);
  return unused;
}

void mark_on_lasting_worker(size_t size) {
  if (asked_size == 0) {
    pthread_t worker;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_create(&worker, NULL, serve, NULL);
  }
  asked_size = size;
  sem_post(&asked);
  sem_wait(&answered);
}
