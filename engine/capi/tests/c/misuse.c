// Bad arguments give an error that names the cause, and the structs can grow.

#include "support.h"

static bool says(const char *text) { return strstr(shardwheel_last_error_message(), text) != NULL; }

static void null_pointers_are_errors(void) {
    const int null = SHARDWHEEL_ERROR_NULL_POINTER;
    counts seen = {0};
    shardwheel_timer *timer = (shardwheel_timer *)&seen;
    shardwheel_engine *engine;
    shardwheel_stats stats;
    CHECK(shardwheel_schedule(NULL, 0, count_run, count_release, &seen, &timer) == null && says("`scheduler`"));
    CHECK(shardwheel_schedule(shardwheel_global(), 0, NULL, count_release, &seen, NULL) == null && says("`run`"));
    CHECK(timer == NULL && has(&seen, 0, 0));
    CHECK(shardwheel_driver_new(NULL) == null && shardwheel_engine_new(NULL) == null && says("`out`"));
    CHECK(shardwheel_engine_new_with(NULL, sizeof(shardwheel_settings), &engine) == null && engine == NULL);
    CHECK(shardwheel_scheduler_stats(NULL, &stats, sizeof stats) == null);
    CHECK(shardwheel_scheduler_stats(shardwheel_global(), NULL, sizeof stats) == null && says("`stats`"));
    CHECK(!shardwheel_timer_cancel(NULL) && !shardwheel_timer_cancel_and_wait(NULL) && says("`timer`"));
    CHECK(!shardwheel_timer_reset(NULL, 0) && !shardwheel_timer_reset_at(NULL, 0));
    CHECK(!shardwheel_timer_is_finished(NULL));
    CHECK(!shardwheel_driver_scheduler(NULL) && shardwheel_driver_fd(NULL) == null && says("`driver`"));
    CHECK(!shardwheel_driver_turn(NULL) && !shardwheel_driver_turn_until(NULL, 0));
    CHECK(shardwheel_driver_next_wake(NULL) == SHARDWHEEL_NEVER);
    CHECK(!shardwheel_engine_scheduler(NULL) && !shardwheel_engine_await_termination(NULL, 0) && says("`engine`"));
    CHECK(shardwheel_engine_shutdown(NULL) == null && shardwheel_engine_shutdown_now(NULL) == null);
    shardwheel_timer_free(NULL);
    shardwheel_driver_free(NULL);
    shardwheel_engine_free(NULL);
}

static bool is_refused(shardwheel_settings settings, int code, const char *cause) {
    shardwheel_engine *engine;
    return shardwheel_engine_new_with(&settings, sizeof settings, &engine) == code && !engine && says(cause);
}

static void settings_out_of_range_are_errors(void) {
    const int range = SHARDWHEEL_ERROR_OUT_OF_RANGE, on_cores = SHARDWHEEL_PINNING_CORES;
    const size_t far[] = {8000};
    typedef shardwheel_settings with;
    CHECK(is_refused((with){.workers = 5000}, range, "workers must be from 1 to 4096, not 5000"));
    CHECK(is_refused((with){.workers = 2, .max_threads = 1}, range, "max_threads"));
    CHECK(is_refused((with){.resolution_ns = HOUR}, range, "resolution"));
    CHECK(is_refused((with){.spin_ns = HOUR}, range, "spin_ns"));
    CHECK(is_refused((with){.flags = 9}, range, "0x8"));
    CHECK(is_refused((with){.pinning = 3}, range, "3 is no shardwheel_pinning"));
    CHECK(is_refused((with){.pinning = on_cores}, range, "core_count"));
    CHECK(is_refused((with){.pinning = on_cores, .cores = far, .core_count = SIZE_MAX}, range, "core_count"));
    CHECK(is_refused((with){.pinning = on_cores, .core_count = 1}, SHARDWHEEL_ERROR_NULL_POINTER, "`cores`"));
    CHECK(is_refused((with){.cores = far, .core_count = 1}, range, "SHARDWHEEL_PINNING_CORES"));
    CHECK(is_refused((with){.pinning = on_cores, .cores = far, .core_count = 1}, SHARDWHEEL_ERROR_SYSTEM, "8000"));
    CHECK(is_refused((with){.on_earlier_timer = count_run}, range, "only a driver"));
}

static void note_cores(void *cores) { OK(sched_getaffinity(0, sizeof(cpu_set_t), cores)); }

static void settings_take_effect_and_a_refusal_leaves_the_data(void) {
    const size_t core = sched_getcpu();
    shardwheel_engine *engine = new_engine((shardwheel_settings){
        .max_threads = 1, .capacity = 1, .spin_ns = 1000,
        .pinning = SHARDWHEEL_PINNING_CORES, .cores = &core, .core_count = 1});
    const shardwheel_scheduler *timers = shardwheel_engine_scheduler(engine);
    counts seen = {0};
    CHECK(shardwheel_schedule_at_fixed_rate(timers, 0, 0, count_run, count_release, &seen, NULL) ==
          SHARDWHEEL_ERROR_OUT_OF_RANGE);
    CHECK(says("period") && stats_of(timers).threads == 1);

    cpu_set_t cores;
    shardwheel_timer *timer;
    OK(shardwheel_schedule(timers, HOUR, note_cores, NULL, &cores, &timer));
    CHECK(shardwheel_schedule(timers, 0, count_run, count_release, &seen, NULL) == SHARDWHEEL_ERROR_FULL);
    CHECK(shardwheel_timer_reset(timer, 0));
    shardwheel_timer_free(timer);
    shardwheel_engine_free(engine);
    CHECK(has(&seen, 0, 0) && CPU_COUNT(&cores) == 1 && CPU_ISSET(core, &cores));
}

static void a_newer_header_works_unless_it_asks_for_more(void) {
    struct { shardwheel_settings known; uint64_t later; } settings = {{.capacity = 1}, 0};
    shardwheel_driver *driver, *other;
    OK(shardwheel_driver_new_with(&settings.known, sizeof settings, &driver));
    settings.later = 1;
    CHECK(shardwheel_driver_new_with(&settings.known, sizeof settings, &other) < 0 && says("newer"));
    CHECK(shardwheel_driver_new_with(&settings.known, sizeof(void *), &other) < 0 && says("size of `settings`"));

    struct { shardwheel_stats known; uint64_t later; } stats = {.later = 1};
    OK(shardwheel_scheduler_stats(shardwheel_driver_scheduler(driver), &stats.known, sizeof stats));
    CHECK(stats.later == 0);
    CHECK(shardwheel_scheduler_stats(shardwheel_global(), &stats.known, SIZE_MAX) == SHARDWHEEL_ERROR_OUT_OF_RANGE);
    shardwheel_driver_free(driver);
}

static void every_code_has_its_own_message(void) {
    for (int code = SHARDWHEEL_ERROR_INTERNAL - 1; code <= 0; code++)
        for (int other = code + 1; other <= 0; other++)
            CHECK(strcmp(shardwheel_strerror(code), shardwheel_strerror(other)) != 0);
}

static void the_header_has_the_librarys_version(void) {
    char version[32];
    sprintf(version, "%d.%d.%d", SHARDWHEEL_VERSION_MAJOR, SHARDWHEEL_VERSION_MINOR, SHARDWHEEL_VERSION_PATCH);
    CHECK(strcmp(version, shardwheel_version()) == 0);
}

int main(void) {
    CHECK(*shardwheel_last_error_message() == 0);
    null_pointers_are_errors();
    settings_out_of_range_are_errors();
    settings_take_effect_and_a_refusal_leaves_the_data();
    a_newer_header_works_unless_it_asks_for_more();
    every_code_has_its_own_message();
    the_header_has_the_librarys_version();
}
