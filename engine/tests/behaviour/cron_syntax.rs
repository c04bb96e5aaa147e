use jiff::Timestamp;
use shardwheel::Cron;
use std::iter::successors;

/// The next four runs, as the table writes them.
fn runs(expression: &str, zone: &str, start: &str) -> String {
    let cron = Cron::parse(expression).unwrap().in_zone(zone).unwrap();
    let start = start.parse::<Timestamp>().unwrap().try_into().unwrap();
    let times = successors(cron.next_after(start), |&time| cron.next_after(time));
    let mut runs: Vec<_> =
        times.take(4).map(|time| Timestamp::try_from(time).unwrap().to_string()).collect();
    if runs.len() < 4 {
        runs.push("none".into());
    }
    runs.join(" ")
}

fn in_2025(expression: &str) -> String {
    runs(expression, "UTC", "2025-01-01T00:00:00.5Z")
}

#[test]
fn every_case_of_the_table_passes() {
    let table = include_str!("../data/cron-cases.tsv");
    let cases: Vec<_> = table.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(cases.len(), 532);
    for case in cases {
        let [expression, zone, start, expected, _] = *case.split('\t').collect::<Vec<_>>() else {
            panic!("not five columns: {case}");
        };
        assert_eq!(runs(expression, zone, start), expected, "{case}");
    }
}

#[test]
fn different_spellings_mean_the_same() {
    let pairs = [
        (" 0\t0  12 * jan-Mar\u{a0}mon\r\n", "0 0 12 * 1-3 1"),
        ("0 0 0 * * 7", "0 0 0 ? * SUN"),
        ("0 0 0 * * 0", "@WEEKLY"),
        ("0 0 0 * * */2", "0 0 0 * * MON,WED,FRI,SUN"),
        ("0 0 0 lw * ?", "0 0 0 LW * *"),
        ("0 0 0 * * fril", "0 0 0 * * 5L"),
        ("@daily\n", "0 0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@hourly", "0 0 * * * *"),
        ("@monthly", "0 0 0 1 * *"),
        ("@yearly", "@annually"),
        // In a crontab the week starts on Sunday, and a star makes both day fields count.
        ("0 0 * * */2", "0 0 0 * * SUN,TUE,THU,SAT"),
        ("0 0 */10 * MON", "0 0 0 1,11,21,31 * MON"),
    ];
    for (one, other) in pairs {
        assert_eq!(in_2025(one), in_2025(other), "{one:?}");
    }
    assert_eq!(" 0  0\t* * * \n".parse::<Cron>().unwrap().to_string(), "0 0 * * *");
    assert_eq!(
        runs("@daily", " asia/TOKYO\n", "2025-01-01T00:00:00Z")[..20],
        *"2025-01-01T15:00:00Z"
    );
}

#[test]
fn six_fields_need_both_days_and_a_crontab_either() {
    let days = |runs: String| runs.replace("T00:00:00Z", "");
    assert_eq!(days(in_2025("0 0 0 13 * FRI")), "2025-06-13 2026-02-13 2026-03-13 2026-11-13");
    assert_eq!(days(in_2025("0 0 13 * FRI")), "2025-01-03 2025-01-10 2025-01-13 2025-01-17");
}

#[test]
fn a_fixed_time_runs_once_at_a_clock_change_and_others_follow_the_clock() {
    let first_two = |expression, zone, start| runs(expression, zone, start)[..41].to_owned();
    let (spring, autumn) = ("2025-03-30T00:00:00Z", "2025-10-26T00:00:00Z");
    let cases = [
        ("0 30 2 * * *", spring, "2025-03-30T01:00:00Z 2025-03-31T00:30:00Z"),
        ("0 30 2 * * *", autumn, "2025-10-26T00:30:00Z 2025-10-27T01:30:00Z"),
        ("0 30/60 2 * * *", spring, "2025-03-31T00:30:00Z 2025-04-01T00:30:00Z"),
        ("0 30/60 2 * * *", autumn, "2025-10-26T00:30:00Z 2025-10-26T01:30:00Z"),
    ];
    for (expression, start, expected) in cases {
        assert_eq!(first_two(expression, "Europe/Berlin", start), expected);
    }
    // This gap ends on the next day.
    assert_eq!(
        first_two("0 30 23 * * SAT", "America/Nuuk", "2025-03-29T00:00:00Z"),
        "2025-03-30T01:00:00Z 2025-04-06T00:30:00Z"
    );
}

#[test]
fn an_error_names_the_field_and_the_cause() {
    let too_long = "1,".repeat(600);
    let cases = [
        ("", "not 0"),
        ("* * * *", "not 4"),
        ("0 0 0 * * * 2030", "not 7: there is no year field"),
        ("@every 5m", "unknown cron macro \"@every 5m\""),
        ("CRON_TZ=UTC 0 9 * * *", "use `in_zone`"),
        ("0 0 0 ? * L", "L needs a weekday"),
        ("@reboot", "unknown cron macro \"@reboot\""),
        ("60 * * * * *", "second field, in \"60\": 60 is outside 0-59"),
        ("* 1,,2 * * * *", "minute field, in \"1,,2\": a value is missing"),
        ("* * 5-2 * * *", "hour field, in \"5-2\": the range runs backwards: write 5-23,0-2"),
        ("* * ? * * *", "hour field, in \"?\": \"?\" is not a number"),
        ("* * * 0 * *", "day-of-month field, in \"0\": 0 is outside 1-31"),
        ("* * * L-31 * *", "day-of-month field, in \"L-31\": 31 is outside 1-30"),
        ("* * * * JANUARY *", "month field, in \"JANUARY\": \"JANUARY\" is not a three-letter"),
        ("* * * * * MON#6", "day-of-week field, in \"MON#6\": 6 is outside 1-5"),
        ("* * * * * 8", "day-of-week field, in \"8\": 8 is outside 0-7"),
        ("*/0 * * * * *", "second field, in \"*/0\": the step must not be zero"),
        ("99999999999999999999 * * * * *", "is outside 0-59"),
        ("0 0 L * *", "a crontab has no ?, L, W or #"),
        (&too_long, "1200 bytes, and the limit is 1024"),
    ];
    for (expression, cause) in cases {
        let message = Cron::parse(expression).unwrap_err().to_string();
        assert!(message.contains(cause), "{expression:?} gave {message:?}");
    }
    let unknown = Cron::parse("@daily").unwrap().in_zone("Mars/Olympus").unwrap_err();
    assert!(unknown.to_string().contains("unknown time zone \"Mars/Olympus\""));
    assert!(Cron::parse("@daily").unwrap().in_zone("Etc/Unknown").is_err());
}

#[test]
fn whatever_parses_can_be_searched() {
    const PIECES: [&str; 22] = [
        "*", "*", "*", "?", "0", "1", "5", "7", "12", "31", "L", "W", "LW", "L-", "#", "-", "/",
        ",", "SUN", "feb", "é", "+",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut parsed = 0;
    for _ in 0..60_000 {
        let mut fields = vec!["*".to_owned(); random.usize(5..=6)];
        for _ in 0..2 {
            let index = random.usize(..fields.len());
            fields[index] = (0..random.u8(1..=4)).map(|_| random.choice(PIECES).unwrap()).collect();
        }
        if let Ok(cron) = Cron::parse(&fields.join(" ")) {
            let start = std::time::UNIX_EPOCH;
            assert!(cron.next_after(start).is_none_or(|next| next > start), "{cron}");
            parsed += 1;
        }
    }
    assert!(parsed > 500, "only {parsed} parsed");
}
