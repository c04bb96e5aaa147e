// The ways in which a loop hears of a driver's timers.

#include "support.h"

#include <sys/wait.h>
#include <time.h>

static counts from_afar;

static void *set_from_afar(void *driver) {
    shardwheel_timer_free(set(shardwheel_driver_scheduler(driver), MILLISECOND, &from_afar));
    return NULL;
}

static void the_descriptor_tells_of_another_threads_timer(void) {
    shardwheel_driver *driver = new_driver();
    CHECK(!is_readable(driver, 0));
    pthread_t thread;
    OK(pthread_create(&thread, NULL, set_from_afar, driver));
    run_something(driver);
    CHECK(has(&from_afar, 1, 1));
    OK(pthread_join(thread, NULL));
    shardwheel_driver_free(driver);
}

static void count_call(void *calls) { ++*(int *)calls; }

static void the_hook_tells_of_a_timer_before_the_next_wake(void) {
    int calls = 0;
    shardwheel_settings settings = {.on_earlier_timer = count_call, .hook_data = &calls};
    shardwheel_driver *driver;
    OK(shardwheel_driver_new_with(&settings, sizeof settings, &driver));
    CHECK(shardwheel_driver_next_wake(driver) == SHARDWHEEL_NEVER);

    counts seen = {0};
    uint64_t deadline = shardwheel_now() + 2 * MILLISECOND;
    OK(shardwheel_schedule_at(shardwheel_driver_scheduler(driver), deadline, count_run, NULL, &seen, NULL));
    CHECK(calls == 1);
    uint64_t wake = shardwheel_driver_next_wake(driver);
    CHECK(wake >= deadline && wake < SHARDWHEEL_NEVER);
    struct timespec until = {.tv_sec = wake / 1000000000, .tv_nsec = wake % 1000000000};
    OK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
    CHECK(shardwheel_driver_turn(driver) == 1);
    shardwheel_driver_free(driver);
}

static void a_turn_can_stop_at_the_time_of_the_poll(void) {
    shardwheel_driver *driver = new_driver();
    counts seen = {0};
    uint64_t polled_at = shardwheel_now();
    shardwheel_timer_free(set(shardwheel_driver_scheduler(driver), MILLISECOND, &seen));
    CHECK(is_readable(driver, -1));
    CHECK(shardwheel_driver_turn_until(driver, 0) + shardwheel_driver_turn_until(driver, polled_at) == 0);
    CHECK(shardwheel_driver_turn_until(driver, SHARDWHEEL_NEVER) == 1);
    shardwheel_driver_free(driver);
}

static sem_t has_started, may_end;

static void run_until_told(void *data) {
    (void)data;
    sem_post(&has_started);
    sem_wait(&may_end);
}

static void *take_a_turn(void *driver) {
    run_something(driver);
    return NULL;
}

static void a_child_of_fork_can_free_a_driver_that_was_in_a_turn(void) {
    shardwheel_driver *driver = new_driver();
    OK(shardwheel_schedule(shardwheel_driver_scheduler(driver), 0, run_until_told, NULL, NULL, NULL));
    pthread_t thread;
    OK(pthread_create(&thread, NULL, take_a_turn, driver));
    sem_wait(&has_started);
    pid_t child = fork();
    if (child == 0) {
        int code = shardwheel_schedule(shardwheel_driver_scheduler(driver), 0, count_run, NULL, NULL, NULL);
        shardwheel_driver_free(driver);
        _exit(code == SHARDWHEEL_ERROR_SHUT_DOWN ? 0 : 1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    sem_post(&may_end);
    OK(pthread_join(thread, NULL));
    shardwheel_driver_free(driver);
}

int main(void) {
    the_descriptor_tells_of_another_threads_timer();
    the_hook_tells_of_a_timer_before_the_next_wake();
    a_turn_can_stop_at_the_time_of_the_poll();
    sem_init(&has_started, 0, 0);
    sem_init(&may_end, 0, 0);
    a_child_of_fork_can_free_a_driver_that_was_in_a_turn();
}
