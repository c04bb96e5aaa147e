// What the tests share. None depends on how long anything takes, except that a hang ends after a minute.

#define _GNU_SOURCE
#include <shardwheel.h>

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)
#define HOUR (3600 * 1000 * MILLISECOND)

#define CHECK(condition)                                                                     \
    do {                                                                                     \
        if (!(condition)) {                                                                  \
            fprintf(stderr, "%s:%d: %s: %s (last error: %s)\n", __FILE__, __LINE__, __func__, \
                    #condition, shardwheel_last_error_message());                            \
            abort();                                                                         \
        }                                                                                    \
    } while (0)

#define OK(call) CHECK((call) == 0)

__attribute__((constructor)) static void end_a_hang(void) { alarm(60); }

// The data of a timer, which counts what happens to it.
typedef struct {
    atomic_int runs, releases;
    _Atomic uint64_t ran_at;
} counts;

static inline void count_run(void *data) {
    counts *seen = data;
    CHECK(seen->releases == 0);
    seen->ran_at = shardwheel_now();
    seen->runs++;
}

static inline void count_release(void *data) { ((counts *)data)->releases++; }

static inline bool has(counts *seen, int runs, int releases) {
    return seen->runs == runs && seen->releases == releases;
}

static inline shardwheel_timer *set(const shardwheel_scheduler *scheduler, uint64_t delay, counts *seen) {
    shardwheel_timer *timer;
    OK(shardwheel_schedule(scheduler, delay, count_run, count_release, seen, &timer));
    return timer;
}

static inline shardwheel_driver *new_driver(void) {
    shardwheel_driver *driver;
    OK(shardwheel_driver_new(&driver));
    return driver;
}

static inline shardwheel_engine *new_engine(shardwheel_settings settings) {
    shardwheel_engine *engine;
    OK(shardwheel_engine_new_with(&settings, sizeof settings, &engine));
    return engine;
}

static inline shardwheel_stats stats_of(const shardwheel_scheduler *scheduler) {
    shardwheel_stats stats;
    OK(shardwheel_scheduler_stats(scheduler, &stats, sizeof stats));
    return stats;
}

static inline bool is_readable(shardwheel_driver *driver, int timeout_ms) {
    struct pollfd wanted = {.fd = shardwheel_driver_fd(driver), .events = POLLIN};
    return poll(&wanted, 1, timeout_ms) == 1;
}

// Sleeps on the descriptor and takes turns, until one has run something.
static inline void run_something(shardwheel_driver *driver) {
    do CHECK(is_readable(driver, -1));
    while (shardwheel_driver_turn(driver) == 0);
}
