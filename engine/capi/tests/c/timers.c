// Setting, cancelling and moving timers, and who releases their data.

#include "support.h"

#include <sys/prctl.h>

static shardwheel_driver *driver;
static const shardwheel_scheduler *timers;

static void a_timer_runs_once_and_never_early(void) {
    counts after = {0}, at = {0};
    uint64_t start = shardwheel_now(), deadline = start + 3 * MILLISECOND;
    shardwheel_timer *timer = set(timers, MILLISECOND, &after);
    OK(shardwheel_schedule_at(timers, deadline, count_run, count_release, &at, NULL));
    while (after.runs + at.runs < 2) shardwheel_driver_turn(driver);
    CHECK(has(&after, 1, 1) && after.ran_at >= start + MILLISECOND);
    CHECK(has(&at, 1, 1) && at.ran_at >= deadline);
    CHECK(shardwheel_timer_is_finished(timer));
    CHECK(!shardwheel_timer_cancel(timer) && !shardwheel_timer_reset(timer, 0));
    shardwheel_timer_free(timer);
}

static void a_deadline_in_the_past_is_now_and_never_is_never(void) {
    counts past = {0}, never = {0};
    shardwheel_timer *timer;
    OK(shardwheel_schedule_at(timers, 0, count_run, NULL, &past, NULL));
    OK(shardwheel_schedule_at(timers, SHARDWHEEL_NEVER, count_run, count_release, &never, &timer));
    run_something(driver);
    CHECK(has(&past, 1, 0) && has(&never, 0, 0));
    CHECK(shardwheel_timer_reset(timer, SHARDWHEEL_NEVER) && shardwheel_driver_turn(driver) == 0);
    CHECK(shardwheel_timer_reset_at(timer, shardwheel_now()));
    shardwheel_timer_free(timer);
    run_something(driver);
    CHECK(has(&never, 1, 1));
}

static void a_cancel_releases_at_once(void) {
    counts seen = {0};
    shardwheel_timer *timer = set(timers, 0, &seen);
    CHECK(shardwheel_timer_cancel(timer) && has(&seen, 0, 1));
    CHECK(!shardwheel_timer_cancel(timer) && shardwheel_driver_turn(driver) == 0 && has(&seen, 0, 1));
    shardwheel_timer_free(timer);
}

static void a_reset_voids_the_old_deadline(void) {
    counts seen = {0};
    shardwheel_timer *timer = set(timers, 0, &seen);
    CHECK(shardwheel_timer_reset(timer, HOUR) && shardwheel_driver_turn(driver) == 0);
    CHECK(shardwheel_timer_reset(timer, 0));
    run_something(driver);
    CHECK(has(&seen, 1, 1));
    shardwheel_timer_free(timer);
}

static void stop_at_the_third(void *data) {
    count_run(data);
    if (((counts *)data)->runs == 3) CHECK(shardwheel_cancel_current());
}

static void a_repeating_timer_can_end_itself(void) {
    counts rate = {0}, delay = {0};
    uint64_t start = shardwheel_now();
    OK(shardwheel_schedule_at_fixed_rate(timers, 0, MILLISECOND, stop_at_the_third, count_release, &rate, NULL));
    OK(shardwheel_schedule_with_fixed_delay(timers, 0, MILLISECOND, stop_at_the_third, count_release, &delay,
                                            NULL));
    while (rate.releases + delay.releases < 2) run_something(driver);
    CHECK(has(&rate, 3, 1) && rate.ran_at >= start + 2 * MILLISECOND);
    CHECK(has(&delay, 3, 1) && delay.ran_at >= start + 2 * MILLISECOND);
    CHECK(!shardwheel_cancel_current());
}

static void do_nothing(void *data) { (void)data; }

static void free_own_handle(void *data) {
    shardwheel_timer_free(*(shardwheel_timer **)data);
    free(data);
}

static void release_may_free_the_handle(void) {
    bool (*const ends[])(shardwheel_timer *) = {shardwheel_timer_cancel, shardwheel_timer_cancel_and_wait};
    for (int way = 0; way < 4; way++) {
        shardwheel_timer **own = malloc(sizeof *own);
        OK(shardwheel_schedule_at_fixed_rate(timers, way < 2 ? HOUR : 0, HOUR, do_nothing, free_own_handle, own,
                                             own));
        if (way >= 2) run_something(driver);
        CHECK(ends[way % 2](*own));
    }
    CHECK(stats_of(timers).pending == 0);
}

enum { RACERS = 4, EACH = 5000 };

static void *set_and_cancel(void *seen) {
    for (int index = 0; index < EACH; index++) {
        counts *own = (counts *)seen + index;
        shardwheel_timer *timer = set(shardwheel_global(), index % 50 * 100, own);
        bool is_cancelled = shardwheel_timer_cancel_and_wait(timer);
        CHECK(has(own, !is_cancelled, 1));
        shardwheel_timer_free(timer);
    }
    return NULL;
}

static void a_race_with_a_pool_ends_in_a_run_or_a_cancel(void) {
    static counts seen[RACERS][EACH];
    pthread_t threads[RACERS];
    for (int n = 0; n < RACERS; n++) OK(pthread_create(&threads[n], NULL, set_and_cancel, seen[n]));
    for (int n = 0; n < RACERS; n++) OK(pthread_join(threads[n], NULL));
    shardwheel_stats stats = stats_of(shardwheel_global());
    uint64_t started = 0;
    for (int n = 0; n < SHARDWHEEL_LATENESS_BUCKETS; n++) started += stats.lateness[n];
    CHECK(stats.scheduled == RACERS * EACH && stats.completed + stats.cancelled == stats.scheduled);
    CHECK(started == stats.completed && stats.pending == 0 && stats.threads > 0);
}

typedef struct {
    shardwheel_timer *timer;
} connection;

static sem_t has_closed;

static void use_the_handle(void *data) {
    shardwheel_timer *own = ((connection *)data)->timer;
    CHECK(own && !shardwheel_timer_is_finished(own));
    shardwheel_timer_cancel(own);
}

static void free_the_connection(void *data) {
    shardwheel_timer_free(((connection *)data)->timer);
    free(data);
    sem_post(&has_closed);
}

// A spinning worker often runs the timer before the call that sets it has returned.
static void the_callbacks_may_use_and_free_the_place_of_the_handle(void) {
    shardwheel_engine *engine = new_engine((shardwheel_settings){.spin_ns = MILLISECOND});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    for (int n = 0; n < 2000; n++) {
        connection *it = calloc(1, sizeof *it);
        OK(n % 2 ? shardwheel_schedule(timers, 0, use_the_handle, free_the_connection, it, &it->timer)
                 : shardwheel_schedule_at_fixed_rate(timers, 0, HOUR, use_the_handle, free_the_connection, it, &it->timer));
        sem_wait(&has_closed);
    }
    shardwheel_engine_free(engine);
}

static void expect_a_handle(void *data) {
    CHECK(((connection *)data)->timer);
    sem_post(&has_closed);
}

// The hook is called inside the call that sets the timer, once a turn could run it.
static void the_handle_is_stored_before_a_turn_is_asked_for(void) {
    connection it = {0};
    shardwheel_settings settings = {.on_earlier_timer = expect_a_handle, .hook_data = &it};
    shardwheel_driver *driver;
    OK(shardwheel_driver_new_with(&settings, sizeof settings, &driver));
    CHECK(shardwheel_driver_next_wake(driver) == SHARDWHEEL_NEVER);
    OK(shardwheel_schedule(shardwheel_driver_scheduler(driver), 0, use_the_handle, NULL, &it, &it.timer));
    OK(sem_trywait(&has_closed));
    shardwheel_driver_free(driver);
    shardwheel_timer_free(it.timer);
}

static void read_the_slack(void *slack) { *(int *)slack = prctl(PR_GET_TIMERSLACK); }

static int slack_of_a_worker(uint32_t flags) {
    shardwheel_engine *engine = new_engine((shardwheel_settings){.flags = flags});
    int slack = 0;
    OK(shardwheel_schedule(shardwheel_engine_scheduler(engine), 0, read_the_slack, NULL, &slack, NULL));
    shardwheel_engine_free(engine);
    return slack;
}

static void the_tuning_can_be_turned_off(void) {
    OK(prctl(PR_SET_TIMERSLACK, 70000));
    CHECK(slack_of_a_worker(0) == 1 && slack_of_a_worker(SHARDWHEEL_NO_TUNING) == 70000);
}

int main(void) {
    the_tuning_can_be_turned_off();
    sem_init(&has_closed, 0, 0);
    the_handle_is_stored_before_a_turn_is_asked_for();
    the_callbacks_may_use_and_free_the_place_of_the_handle();
    driver = new_driver();
    timers = shardwheel_driver_scheduler(driver);
    a_timer_runs_once_and_never_early();
    a_deadline_in_the_past_is_now_and_never_is_never();
    a_cancel_releases_at_once();
    a_reset_voids_the_old_deadline();
    a_repeating_timer_can_end_itself();
    release_may_free_the_handle();
    a_race_with_a_pool_ends_in_a_run_or_a_cancel();
    shardwheel_driver_free(driver);
}
