//! The jobs as a table, and under it whatever needs attention.

use crate::text::visible;
use comfy_table::{Table, presets};
use shardwheel::{JobOutcome, JobStatus};
use std::time::{Duration, SystemTime};

/// Replicas start a run within seconds of its time. One that is later than this has none that is free.
const OVERDUE: Duration = Duration::from_secs(10);

/// How much of a failure's text is shown. The JSON has all of it.
const SHOWN: usize = 300;

pub fn render(jobs: &[JobStatus], now: SystemTime) -> String {
    if jobs.is_empty() {
        return "The store has no jobs.\n".into();
    }
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(["JOB", "STATE", "NEXT RUN", "LAST RUN", "LAST SUCCESS", "TRIGGER"]);
    for job in jobs {
        let or_dash =
            |time: Option<SystemTime>| time.map_or("-".into(), |time| relative(time, now));
        let next = job.next_run.map_or("-".into(), |time| {
            format!("{} ({})", relative(time, now), humantime::format_rfc3339_seconds(time))
        });
        let last = job.last_run.as_ref().map_or("-".into(), |run| {
            format!("{} {}", verdict(&run.outcome), relative(run.started + run.duration, now))
        });
        let state = match job.running_since {
            Some(_) => format!("{}, running", job.state),
            None => job.state.to_string(),
        };
        let trigger = visible(job.trigger.as_deref().unwrap_or("-"));
        table.add_row([visible(&job.name), state, next, last, or_dash(job.last_success), trigger]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    let named = |job: &JobStatus| -> Vec<_> {
        remarks(job, now)
            .iter()
            .map(|remark| visible(&format!("{}: {remark}", job.name)) + "\n")
            .collect()
    };
    let remarks: String = jobs.iter().flat_map(named).collect();
    format!("{}\n{}{remarks}", table.trim_fmt(), if remarks.is_empty() { "" } else { "\n" })
}

fn remarks(job: &JobStatus, now: SystemTime) -> Vec<String> {
    let running = job.running_since.map(|since| {
        let replica = job.running_on.as_deref().unwrap_or("an unnamed replica");
        format!("is running on {replica}, where it started {}", relative(since, now))
    });
    let is_overdue = |time: &SystemTime| *time + OVERDUE < now && job.running_since.is_none();
    let overdue = job
        .next_run
        .filter(is_overdue)
        .map(|_| "is overdue, so no replica is up or has room for it".into());
    let failed = job.last_run.as_ref().filter(|run| run.outcome.is_failure()).map(|run| {
        let outcome = run.outcome.to_string();
        let more = if outcome.chars().count() > SHOWN { "…" } else { "" };
        format!("{outcome:.SHOWN$}{more} (failures in a row: {})", job.consecutive_failures)
    });
    let retry =
        job.next_retry.map(|time| format!("has another attempt due {}", relative(time, now)));
    let queued =
        (job.queued_runs > 0).then(|| format!("has manual runs waiting: {}", job.queued_runs));
    [job.error.clone(), running, overdue, failed, retry, queued].into_iter().flatten().collect()
}

fn verdict(outcome: &JobOutcome) -> &'static str {
    match outcome {
        JobOutcome::Succeeded => "ok",
        JobOutcome::Panicked(_) => "PANICKED",
        JobOutcome::TimedOut => "TIMED OUT",
        JobOutcome::Cancelled => "CANCELLED",
        JobOutcome::LeaseLost => "LOST",
        _ => "FAILED",
    }
}

/// In its two largest units, such as "in 3h 20m" or "45s ago".
fn relative(time: SystemTime, now: SystemTime) -> String {
    let rough = |span: Duration| {
        let whole = humantime::format_duration(Duration::from_secs(span.as_secs())).to_string();
        whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
    };
    match time.duration_since(now) {
        Ok(ahead) => format!("in {}", rough(ahead)),
        Err(behind) => format!("{} ago", rough(behind.duration())),
    }
}
