SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.shardwheel_jobs (
    name text NOT NULL,
    version bigint NOT NULL,
    declared_trigger text,
    current_trigger text,
    phase text,
    last_outcome text,
    last_message text,
    contested_at bigint,
    paused bigint,
    resumed_at bigint,
    queued_runs bigint,
    next_scheduled bigint,
    next_start bigint,
    next_window bigint,
    next_skipped bigint,
    next_counts bigint,
    trigger_runs bigint,
    previous_scheduled bigint,
    previous_started bigint,
    previous_jitter bigint,
    retry_scheduled bigint,
    retry_skipped bigint,
    retry_attempt bigint,
    retry_failures bigint,
    retry_manual bigint,
    retry_at bigint,
    run_scheduled bigint,
    run_skipped bigint,
    run_attempt bigint,
    run_failures bigint,
    run_manual bigint,
    running_since bigint,
    lease_until bigint,
    token bigint,
    last_scheduled bigint,
    last_attempt bigint,
    last_started bigint,
    last_lateness bigint,
    last_duration bigint,
    last_success bigint,
    runs bigint,
    failures bigint,
    consecutive_failures bigint
);
CREATE TABLE public.shardwheel_schema (
    version bigint NOT NULL
);
INSERT INTO public.shardwheel_jobs VALUES ('waiting', -2291084603030267351, 'every 1h; first after 4562d12h', 'every 1h; first after 4562d12h', 'waiting', NULL, NULL, NULL, 0, NULL, 0, 2192993136450039440, 2192993136450039440, 0, 0, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('cron', 6256402172252286702, 'CRON_TZ=Asia/Tokyo 0 0 2 1 1 ? 2099; jitter 1h', 'CRON_TZ=Asia/Tokyo 0 0 2 1 1 ? 2099; jitter 1h', 'waiting', NULL, NULL, NULL, 0, NULL, 0, 4070883600000000000, 4070887040936095000, 3600000000000, 0, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('paused', 4440800857941119077, 'every 1h; first after 4562d12h', 'every 1h; first after 4562d12h', 'waiting', NULL, NULL, NULL, 1, NULL, 0, 2192993136452360677, 2192993136452360677, 0, 0, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('rescheduled', 5879431577409917343, 'every 1h; first after 4562d12h', 'fixed delay 2h; first after 4562d12h; take 3; stop on panic', 'waiting', NULL, NULL, NULL, 0, NULL, 0, 2192993136452479139, 2192993136452479139, 0, 0, 1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('next in', 4155136660670033912, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'succeeded', NULL, NULL, 0, NULL, 0, 1930193136454818961, 1930193136454818961, 0, 0, 0, 1, 1798793136452306085, 1798793136452306085, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452306085, 1, 1798793136452306085, 2393883, 97001, 1798793136452403086, 1, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('finished', -677649466427019899, 'every 4562d12h; first after 0s; take 1', 'every 4562d12h; first after 0s; take 1', 'finished', 'succeeded', NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452465343, 1798793136452465343, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452465343, 1, 1798793136452465343, 2346705, 1297279, 1798793136453762622, 1, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('panicked', -4838259933418362600, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'panicked', 'corrupt', NULL, 0, NULL, 0, 2192993136452511299, 2192993136452511299, 0, 0, 1, 1, 1798793136452511299, 1798793136452511299, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452511299, 1, 1798793136452511299, 2327629, 2435941, NULL, 1, 1, 1);
INSERT INTO public.shardwheel_jobs VALUES ('retrying', -1395620575196513535, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'failed', 'down: ''quoted''
second line 日本', NULL, 0, NULL, 0, 2192993136452524173, 2192993136452524173, 0, 0, 1, 1, 1798793136452524173, 1798793136452524173, 0, 1798793136452524173, 0, 2, 1, 0, 1995893136457823728, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452524173, 1, 1798793136452524173, 2320505, 2324253, NULL, 1, 1, 1);
INSERT INTO public.shardwheel_jobs VALUES ('succeeded', -7157355055855317899, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'succeeded', NULL, NULL, 0, NULL, 0, 2192993136452535564, 2192993136452535564, 0, 0, 1, 1, 1798793136452535564, 1798793136452535564, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452535564, 1, 1798793136452535564, 2311709, 2350983, 1798793136454886547, 1, 0, 0);
INSERT INTO public.shardwheel_jobs VALUES ('timed out', 4280876348498318039, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'timed_out', NULL, NULL, 0, NULL, 0, 2192993136452383720, 2192993136452383720, 0, 0, 1, 1, 1798793136452383720, 1798793136452383720, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452383720, 1, 1798793136452383720, 2377132, 5142620, NULL, 1, 1, 1);
INSERT INTO public.shardwheel_jobs VALUES ('handed over', -6889757555466029466, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'waiting', 'failed', 'stopping', NULL, 0, NULL, 0, 2192993136452370375, 2192993136452370375, 0, 0, 1, 1, 1798793136452370375, 1798793136452370375, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798793136452370375, 0, 1, 0, 0, NULL, 1798793138304279711, 1, 1798793136452370375, 1, 1798793136452370375, 2368645, 848948722, NULL, 1, 1, 1);
INSERT INTO public.shardwheel_jobs VALUES ('running', 4324410960860840599, 'every 4562d12h; first after 0s', 'every 4562d12h; first after 0s', 'running', NULL, NULL, NULL, 0, NULL, 2, NULL, NULL, NULL, NULL, NULL, 1, 1798793136452332143, 1798793136452332143, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798793136452332143, 0, 1, 0, 0, 1798793136452332143, 1798793140452746317, 1, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.shardwheel_schema VALUES (1);
ALTER TABLE ONLY public.shardwheel_jobs
    ADD CONSTRAINT shardwheel_jobs_pkey PRIMARY KEY (name);
