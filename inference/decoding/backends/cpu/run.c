/* Runs a recorded list of kernels over some sentences, on several threads, in one call from Python. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common.h"

enum {
    TASK_CYCLES = 4000, /* a smaller task costs more to hand to another core than to do */
    FEWEST_ROWS = 8,    /* with fewer, a core that works alone waits for the weights to arrive */
    MOST_ROWS = 96,     /* with more, its buffers leave its cache */
};

typedef struct {
    void (*kernel)(const void *arguments, const Work *work);
    int64_t axis, cycles; /* a rough cost of one row on that axis */
    int64_t arguments[21];
} Command;

typedef struct { const Command *commands; int64_t count, threads; } Program;

static void run_share(const Command *c, const Sentence *begin, const Sentence *end, int64_t share, int64_t shares) {
    const int64_t first = begin->first[c->axis], rows = end[-1].first[c->axis] + end[-1].count[c->axis] - first;
    c->kernel(c->arguments, &(Work){begin, end, c->axis, first, rows, share, shares});
}

/* For a few sentences, the threads share each kernel. They draw tasks in order, and start one when all tasks of
   the earlier commands are finished. Unlike a barrier, this does not wait for a thread that holds no task. */
static void run_together(const Program *p, const Sentence *begin, const Sentence *end) {
    _Alignas(64) atomic_int_fast64_t drawn = 0;
    _Alignas(64) atomic_int_fast64_t finished = 0;
    int64_t tasks[p->count];
    for (int64_t i = 0; i < p->count; i++) {
        const int64_t axis = p->commands[i].axis, rows = end[-1].first[axis] + end[-1].count[axis];
        const int64_t each = MIN(4, MAX(rows, 3) * p->commands[i].cycles / TASK_CYCLES / p->threads);
        tasks[i] = MAX(1, each * p->threads);
    }
#pragma omp parallel num_threads(p->threads)
    for (int64_t index = 0, first = 0;;) {
        int64_t task = atomic_fetch_add(&drawn, 1);
        while (index < p->count && task >= first + tasks[index]) first += tasks[index++];
        if (index == p->count) break;
        for (int spins = 0; atomic_load_explicit(&finished, memory_order_acquire) < first;)
            if (spins < 2000) _mm_pause(), spins++;
            else sched_yield();
        run_share(p->commands + index, begin, end, task - first, tasks[index]);
        atomic_fetch_add_explicit(&finished, 1, memory_order_release);
    }
}

/* For many, each thread takes a group of sentences through all the kernels, and waits for no other. */
static void run_apart(const Program *p, Sentence *const *starts, int64_t groups) {
#pragma omp parallel for schedule(dynamic) num_threads(p->threads)
    for (int64_t group = 0; group < groups; group++)
        for (int64_t i = 0; i < p->count && starts[group] < starts[group + 1]; i++)
            run_share(p->commands + i, starts[group], starts[group + 1], 0, 1);
}

static int most_rows_first(const void *left, const void *right) {
    return ((const Sentence *)right)->count[TOKENS] - ((const Sentence *)left)->count[TOKENS];
}

/* Deals the sentences into groups of like size, writes them to `dealt` with their rows, and runs them. */
static void run(const Program *p, Sentence *given, Sentence *dealt, int64_t count) {
    int64_t rows = 0, heaviest = 0, next[AXES] = {0};
    for (int64_t i = 0; i < count; i++) rows += given[i].count[TOKENS];
    const int64_t groups = p->threads * (1 + rows / (MOST_ROWS * p->threads));
    int64_t loads[groups], group_of[count];
    memset(loads, 0, sizeof loads);
    qsort(given, count, sizeof *given, most_rows_first);
    for (int64_t i = 0; i < count; i++) {
        int64_t lightest = 0;
        for (int64_t group = 1; group < groups; group++) lightest = loads[group] < loads[lightest] ? group : lightest;
        loads[group_of[i] = lightest] += given[i].count[TOKENS];
        heaviest = MAX(heaviest, loads[lightest]);
    }
    Sentence *starts[groups + 1], *s = starts[0] = dealt;
    for (int64_t group = 0; group < groups; starts[++group] = s)
        for (int64_t i = 0; i < count; i++) {
            if (group_of[i] != group) continue;
            *s = given[i];
            for (int axis = 0; axis < AXES; axis++) s->first[axis] = next[axis], next[axis] += s->count[axis];
            s++;
        }
    const int balanced = 5 * heaviest * p->threads <= 6 * rows;
    if (p->threads == 1 || (balanced && rows >= FEWEST_ROWS * p->threads)) run_apart(p, starts, groups);
    else run_together(p, dealt, s);
}

/* Sentence i has the tokens from `sources + i * span`, and `first_rows[i]` is told where its rows begin. */
void run_encoder(const Program *p, const int64_t *slots, const int64_t *lengths, const int64_t *sources, int64_t count,
                 int64_t span, int64_t *first_rows) {
    Sentence given[count], dealt[count];
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = lengths[i], phrases = (length + phrase_size(length) - 1) / phrase_size(length);
        given[i] = (Sentence){slots[i], length, .source = sources + i * span, .count = {length, phrases, 1}};
    }
    run(p, given, dealt, count);
    for (int64_t i = 0; i < count; i++) first_rows[(dealt[i].source - sources) / span] = dealt[i].first[TOKENS];
}

/* Only hypotheses that are alive get a row. */
void run_steps(const Program *p, const Beams *b, const int64_t *slots, int64_t count, int64_t steps) {
    Sentence given[count], dealt[count];
    int32_t places[count][b->width];
    for (; steps > 0; steps--) {
        int64_t running = 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t slot = slots[i], first = slot * b->width;
            int64_t alive = 0;
            for (int64_t k = 0; k < b->width && !b->done[slot]; k++)
                if (!b->ended[first + k] && b->scores[first + k] > -INFINITY) places[i][alive++] = k;
            if (alive) given[running++] = (Sentence){slot, b->source_lengths[slot], .places = places[i], .count = {alive, 0, 1}};
        }
        if (running) run(p, given, dealt, running);
    }
}
