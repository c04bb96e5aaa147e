// shardwheel_timer_cancel_and_wait, from other threads and from the timer's own callbacks.

#include "support.h"

static shardwheel_timer *timer;
static sem_t has_started, may_end;

static void run_until_told(void *data) {
    sem_post(&has_started);
    sem_wait(&may_end);
    count_run(data);
}

static void *wait_for_the_run(void *seen) {
    shardwheel_timer_cancel_and_wait(timer);
    CHECK(has(seen, 1, 1));
    return NULL;
}

static void several_threads_wait_for_a_run_and_its_release(void) {
    shardwheel_engine *engine = new_engine((shardwheel_settings){0});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    counts seen = {0};
    OK(shardwheel_schedule_at_fixed_rate(timers, 0, 1, run_until_told, count_release, &seen, &timer));
    sem_wait(&has_started);
    pthread_t waiters[3];
    for (int n = 0; n < 3; n++) OK(pthread_create(&waiters[n], NULL, wait_for_the_run, &seen));
    while (stats_of(timers).cancelled == 0) sched_yield();
    CHECK(!shardwheel_timer_is_finished(timer) && has(&seen, 0, 0));
    sem_post(&may_end);
    for (int n = 0; n < 3; n++) OK(pthread_join(waiters[n], NULL));
    shardwheel_timer_free(timer);
    shardwheel_engine_free(engine);
}

static void wait_in_the_run(void *data) {
    shardwheel_timer_cancel_and_wait(timer);
    count_run(data);
}

static void wait_in_the_release(void *data) {
    CHECK(!shardwheel_timer_cancel_and_wait(timer));
    count_release(data);
}

// Freeing a driver runs its due timers, inside the run of `timer`.
static void wait_in_a_nested_run(void *data) {
    shardwheel_driver *inner = new_driver();
    OK(shardwheel_schedule(shardwheel_driver_scheduler(inner), 0, wait_in_the_run, NULL, data, NULL));
    shardwheel_driver_free(inner);
}

static void a_timer_does_not_wait_for_itself(shardwheel_callback run, bool repeats) {
    shardwheel_driver *driver = new_driver();
    const shardwheel_scheduler *timers = shardwheel_driver_scheduler(driver);
    counts seen = {0};
    OK(repeats ? shardwheel_schedule_with_fixed_delay(timers, 0, 1, run, wait_in_the_release, &seen, &timer)
               : shardwheel_schedule(timers, 0, run, wait_in_the_release, &seen, &timer));
    run_something(driver);
    CHECK(has(&seen, 1, 1) && shardwheel_timer_is_finished(timer));
    shardwheel_timer_free(timer);
    shardwheel_driver_free(driver);
}

int main(void) {
    sem_init(&has_started, 0, 0);
    sem_init(&may_end, 0, 0);
    several_threads_wait_for_a_run_and_its_release();
    for (int repeats = 0; repeats < 2; repeats++) {
        a_timer_does_not_wait_for_itself(wait_in_the_run, repeats);
        a_timer_does_not_wait_for_itself(wait_in_a_nested_run, repeats);
    }
}
