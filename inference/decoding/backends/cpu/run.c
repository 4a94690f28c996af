/* Runs a list of kernels on several threads, in one call from Python. */
#include <sched.h>
#include <stdatomic.h>

#include "common.h"

typedef struct {
    void (*kernel)(const void *arguments, int64_t begin, int64_t end);
    int64_t items, tasks;
    int64_t arguments[21];
} Command;

/* Threads draw tasks in order, and start one when all tasks of the earlier commands are finished. Unlike
   a barrier, this does not wait for a thread that the system has put aside while it holds no task. */
void run(const Command *commands, int64_t count, int64_t threads) {
    _Alignas(64) atomic_int_fast64_t drawn = 0;
    _Alignas(64) atomic_int_fast64_t finished = 0;
#pragma omp parallel num_threads(threads)
    for (int64_t index = 0, first = 0;;) {
        int64_t task = atomic_fetch_add(&drawn, 1);
        while (index < count && task >= first + commands[index].tasks) first += commands[index++].tasks;
        if (index == count) break;
        for (int spins = 0; atomic_load_explicit(&finished, memory_order_acquire) < first;)
            if (spins < 2000) _mm_pause(), spins++;
            else sched_yield();
        const Command *c = commands + index;
        task -= first;
        c->kernel(c->arguments, c->items * task / c->tasks, c->items * (task + 1) / c->tasks);
        atomic_fetch_add_explicit(&finished, 1, memory_order_release);
    }
}
