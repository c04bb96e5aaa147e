// Every way to stop releases each timer's data exactly once.

#include "support.h"

static shardwheel_driver *driver;
static shardwheel_engine *engine;
static sem_t has_started, has_freed;

static void set_repeating(const shardwheel_scheduler *timers, counts *seen) {
    OK(shardwheel_schedule_at_fixed_rate(timers, HOUR, HOUR, count_run, count_release, seen, NULL));
}

static void try_to_go_on(void *data) {
    const shardwheel_scheduler *timers = shardwheel_driver_scheduler(driver);
    CHECK(shardwheel_schedule(timers, 0, count_run, count_release, data, NULL) == SHARDWHEEL_ERROR_SHUT_DOWN);
    CHECK(shardwheel_driver_turn(driver) == 0);
    count_run(data);
}

static void freeing_a_driver_runs_what_is_due_and_cancels_the_rest(void) {
    driver = new_driver();
    const shardwheel_scheduler *timers = shardwheel_driver_scheduler(driver);
    counts due = {0}, far = {0}, repeating = {0};
    OK(shardwheel_schedule(timers, 0, try_to_go_on, count_release, &due, NULL));
    shardwheel_timer *outlives = set(timers, HOUR, &far);
    set_repeating(timers, &repeating);
    shardwheel_driver_free(driver);
    CHECK(has(&due, 1, 1) && has(&far, 0, 1) && has(&repeating, 0, 1));
    CHECK(!shardwheel_timer_cancel_and_wait(outlives) && !shardwheel_timer_reset(outlives, 0));
    shardwheel_timer_free(outlives);
}

static void free_the_driver(void *data) {
    shardwheel_driver_free(driver);
    count_run(data);
}

static void a_callback_may_free_its_driver(void) {
    driver = new_driver();
    counts own = {0}, far = {0};
    OK(shardwheel_schedule(shardwheel_driver_scheduler(driver), 0, free_the_driver, count_release, &own, NULL));
    shardwheel_timer_free(set(shardwheel_driver_scheduler(driver), HOUR, &far));
    run_something(driver);
    CHECK(has(&own, 1, 1) && has(&far, 0, 1));
}

static void a_shutdown_lets_one_shots_run(void) {
    OK(shardwheel_engine_new(&engine));
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    counts last = {0}, repeating = {0}, refused = {0};
    shardwheel_timer *timer = set(timers, HOUR, &last);
    set_repeating(timers, &repeating);
    OK(shardwheel_engine_shutdown(engine));
    CHECK(shardwheel_schedule(timers, 0, count_run, count_release, &refused, NULL) == SHARDWHEEL_ERROR_SHUT_DOWN);
    CHECK(!shardwheel_engine_await_termination(engine, 0) && shardwheel_timer_reset(timer, 0));
    CHECK(shardwheel_engine_await_termination(engine, SHARDWHEEL_NEVER));
    CHECK(has(&last, 1, 1) && has(&repeating, 0, 1) && has(&refused, 0, 0) && stats_of(timers).refused == 1);
    shardwheel_timer_free(timer);
    shardwheel_engine_free(engine);
}

static void the_flags_turn_that_around(void) {
    uint32_t flags = SHARDWHEEL_CANCEL_DELAYED_AT_SHUTDOWN | SHARDWHEEL_CONTINUE_PERIODIC_AFTER_SHUTDOWN;
    engine = new_engine((shardwheel_settings){.flags = flags});
    counts far = {0}, repeating = {0};
    shardwheel_timer_free(set(shardwheel_engine_scheduler(engine), HOUR, &far));
    set_repeating(shardwheel_engine_scheduler(engine), &repeating);
    OK(shardwheel_engine_shutdown(engine));
    CHECK(has(&far, 0, 1) && has(&repeating, 0, 0));
    shardwheel_engine_free(engine);
    CHECK(has(&far, 0, 1) && has(&repeating, 0, 1));
}

static void run_until_interrupted(void *data) {
    sem_post(&has_started);
    while (!shardwheel_interrupted()) sched_yield();
    count_run(data);
}

static void shutdown_now_cancels_all_and_interrupts(void) {
    engine = new_engine((shardwheel_settings){.workers = 1, .max_threads = 1});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    counts running = {0}, due = {0};
    OK(shardwheel_schedule(timers, 0, run_until_interrupted, count_release, &running, NULL));
    sem_wait(&has_started);
    shardwheel_timer_free(set(timers, 0, &due));
    OK(shardwheel_engine_shutdown_now(engine));
    CHECK(has(&due, 0, 1));
    shardwheel_engine_free(engine);
    CHECK(has(&running, 1, 1) && has(&due, 0, 1));
}

static void free_the_engine(void *data) {
    (void)data;
    sem_wait(&has_started);
    shardwheel_engine_free(engine);
}

static void post(void *semaphore) { sem_post(semaphore); }

static void a_callback_may_free_its_engine(void) {
    engine = new_engine((shardwheel_settings){0});
    counts far = {0};
    shardwheel_timer_free(set(shardwheel_engine_scheduler(engine), HOUR, &far));
    OK(shardwheel_schedule(shardwheel_engine_scheduler(engine), 0, free_the_engine, post, &has_freed, NULL));
    sem_post(&has_started);
    sem_wait(&has_freed);
    CHECK(has(&far, 0, 1));
}

static sem_t may_go_on;

static void use_the_engine_after_it_is_freed(void *timers) {
    sem_post(&has_started);
    sem_wait(&may_go_on);
    counts refused = {0};
    CHECK(shardwheel_engine_scheduler(engine) == timers && stats_of(timers).pending == 0);
    CHECK(shardwheel_schedule(timers, 0, count_run, NULL, &refused, NULL) == SHARDWHEEL_ERROR_SHUT_DOWN);
    CHECK(shardwheel_engine_shutdown(engine) == SHARDWHEEL_ERROR_SHUT_DOWN);
    sem_post(&has_freed);
}

static void end_itself(void *data) { CHECK(shardwheel_cancel_current() && !data); }

static void free_the_engine_and_tell(void *data) {
    free_the_engine(data);
    sem_post(&may_go_on);
}

// The `release` of a repeating timer cannot wait for the engine's threads.
static void a_callback_may_use_an_engine_that_another_has_freed(void) {
    engine = new_engine((shardwheel_settings){.workers = 2});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    sem_init(&may_go_on, 0, 0);
    shardwheel_timer *other;
    OK(shardwheel_schedule(timers, HOUR, use_the_engine_after_it_is_freed, NULL, (void *)timers, &other));
    OK(shardwheel_schedule_at_fixed_rate(timers, 0, HOUR, end_itself, free_the_engine_and_tell, NULL, NULL));
    CHECK(shardwheel_timer_reset(other, 0));
    sem_wait(&has_freed);
    shardwheel_timer_free(other);
}

// It is called inside the callback's `shutdown_now`, and returns only when the freeing has begun.
static void release_once_it_is_being_freed(void *data) {
    sem_post(&has_started);
    while (shardwheel_engine_await_termination(engine, 0) || !strstr(shardwheel_last_error_message(), "freed"))
        sched_yield();
    count_release(data);
}

static void shut_down_now(void *data) {
    OK(shardwheel_engine_shutdown_now(engine));
    count_run(data);
}

static void freeing_waits_for_a_callback_that_uses_the_engine(void) {
    engine = new_engine((shardwheel_settings){0});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    counts far = {0}, running = {0};
    OK(shardwheel_schedule(timers, HOUR, count_run, release_once_it_is_being_freed, &far, NULL));
    OK(shardwheel_schedule(timers, 0, shut_down_now, count_release, &running, NULL));
    sem_wait(&has_started);
    shardwheel_engine_free(engine);
    CHECK(has(&far, 0, 1) && has(&running, 1, 1));
}

static atomic_int accepted, released;

static void count_globally(void *data) {
    (void)data;
    released++;
}

static void do_nothing(void *data) { (void)data; }

static void *set_until_refused(void *timers) {
    for (uint64_t n = 0; shardwheel_schedule(timers, n % 3 * HOUR, do_nothing, count_globally, NULL, NULL) == 0; n++)
        if (++accepted == 1000) sem_post(&has_started);
    return NULL;
}

static void a_race_with_a_shutdown_releases_what_was_accepted(void) {
    engine = new_engine((shardwheel_settings){0});
    pthread_t threads[2];
    void *timers = (void *)shardwheel_engine_scheduler(engine);
    for (int n = 0; n < 2; n++) OK(pthread_create(&threads[n], NULL, set_until_refused, timers));
    sem_wait(&has_started);
    OK(shardwheel_engine_shutdown_now(engine));
    for (int n = 0; n < 2; n++) OK(pthread_join(threads[n], NULL));
    shardwheel_engine_free(engine);
    CHECK(released == accepted);
}

int main(void) {
    sem_init(&has_started, 0, 0);
    sem_init(&has_freed, 0, 0);
    freeing_a_driver_runs_what_is_due_and_cancels_the_rest();
    a_callback_may_free_its_driver();
    a_shutdown_lets_one_shots_run();
    the_flags_turn_that_around();
    shutdown_now_cancels_all_and_interrupts();
    a_callback_may_free_its_engine();
    a_callback_may_use_an_engine_that_another_has_freed();
    freeing_waits_for_a_callback_that_uses_the_engine();
    a_race_with_a_shutdown_releases_what_was_accepted();
}
