use crate::runs_of;
use shardwheel::Cron;

fn runs(expression: &str, zone: &str, start: &str) -> String {
    runs_of(&Cron::parse(expression).unwrap().in_zone(zone).unwrap(), start)
}

fn in_2025(expression: &str) -> String {
    runs(expression, "UTC", "2025-01-01T00:00:00.5Z")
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
        ("0 0 8 ? * MON *", "0 8 * * Monday"),
        ("0 0 0 1 September *", "0 0 1 sept *"),
        ("0 0 22-2 * * ?", "0 0-2,22,23 * * *"),
        ("0 0 0 * * FRI-MON", "0 0 * * 0,1,5,6"),
        ("0 0 * * FRI-MON", "0 0 * * 0,1,5,6"),
        ("0 0 * * 6-0", "0 0 * * SAT,SUN"),
        ("0 0 0 ? * 6-0", "0 0 * * SAT,SUN"),
        ("0 0 * * ?", "@daily"),
        ("0 0 0 L-0 * ?", "0 0 0 L * ?"),
        ("0 0 0 l-0w * ?", "0 0 0 LW * ?"),
        ("0 0 0 L-00W 8 ?", "0 0 0 LW 8 ?"),
        ("0 0 0 1 1 ? 0/1", "@yearly"),
        ("0 0 0 1 1 ? 1/1", "@yearly"),
        ("0 0 0 1 1 ? 0/4", "0 0 0 1 1 ? 2028/4"),
        ("0 /20 * * * ?", "0,20,40 * * * *"),
        ("\u{feff}\"0 6 * * *\"\r\n", "0 6 * * *"),
        ("'0 6 * * *'", "“0 6 * * *”"),
        ("@EVERY 1H30M", "@every 5400s"),
        // With five fields the week starts on Sunday, however that is spelled.
        ("0 0 * * SUN/2", "0 0 * * */2"),
        ("0 0 * * 0/2", "0 0 * * */2"),
        ("0 0 * * 7/2", "0 0 * * */2"),
        ("0 0 * * */2", "0 0 0 * * SUN,TUE,THU,SAT"),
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
        // With five fields, only a leading star follows the clock.
        ("30 2-22/4 * * *", spring, "2025-03-30T01:00:00Z 2025-03-30T04:30:00Z"),
        ("30 2-22/4 * * *", autumn, "2025-10-26T00:30:00Z 2025-10-26T05:30:00Z"),
        ("30 */2 * * *", spring, "2025-03-30T02:30:00Z 2025-03-30T04:30:00Z"),
        ("30 */2 * * *", autumn, "2025-10-26T00:30:00Z 2025-10-26T01:30:00Z"),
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
        ("0 0 0 * * * 2030 1", "not 8"),
        ("0 0 0 * * ? 2030-2020", "year field, in \"2030-2020\": the range runs backwards"),
        ("0 0 0 * * ? 30", "year field, in \"30\": 30 is outside 1970-2199"),
        ("@every", "@every needs a period"),
        ("@every 0s", "above zero"),
        ("@every -5m", "above zero"),
        ("@every 1d", "in hours or smaller units"),
        ("CRON_TZ=Mars/Olympus 0 9 * * *", "unknown time zone \"Mars/Olympus\""),
        ("CRON_TZ=UTC TZ=Asia/Tokyo 0 9 * * *", "names its time zone twice"),
        ("CRON_DIALECT=Jenkins 0 9 * * *", "unknown cron dialect \"Jenkins\""),
        ("CRON_DIALECT=Quartz 0 9 * * *", "a Quartz cron expression has 6 or 7 fields, not 5"),
        ("0 2 * * * # nightly – really", "ends in a comment, \"# nightly – really\""),
        ("@daily #nightly", "ends in a comment"),
        ("0 2 * * * /usr/bin/backup --all", "\"/usr/bin/backup --all\", which is no"),
        ("0 2 * * ? backup", "if it is a command"),
        ("0 0 2 * * MON root run.sh", "\"root run.sh\", which is no"),
        ("@daily backup", "if it is a command"),
        ("cron(0 12 * * ? *)", "AWS"),
        ("rate(5 minutes)", "AWS"),
        ("0 12 * * ? *", "AWS"),
        ("0 18 ? * MON-FRI *", "AWS"),
        ("0 9 * * MON–FRI", "an en dash, '–' (U+2013): write a plain hyphen"),
        ("0 0 9 * * 1—5", "a dash"),
        ("0 9 ＊ * *", "(U+FF0A): only ASCII"),
        ("CRON_DIALECT=Spring 0 0 0 ? * L", "L needs a weekday"),
        ("@reboot", "unknown cron macro \"@reboot\""),
        ("60 * * * * *", "second field, in \"60\": 60 is outside 0-59"),
        ("* 1,,2 * * * *", "minute field, in \"1,,2\": a value is missing"),
        ("* ? * * * *", "minute field, in \"?\": ? belongs only in the two day fields"),
        ("0 0 0 * ? MON", "month field, in \"?\": ? belongs only"),
        ("* /5 * * * *", "the space in \"* /5\""),
        ("0 * /2 * * ?", "the space in \"* /2\""),
        ("* * * * ? ?", "has two ?"),
        ("0 0 0 ? ? *", "has two ?"),
        ("0 0 ? ? * ? *", "has several ?"),
        ("0 12 * * ? 2030", "AWS"),
        ("0~30 * * * *", "minute field, in \"0~30\": cronie's random range"),
        ("0 ~ * * *", "cronie's random range"),
        ("0 0 0 * * ? 0/3000", "the step reaches no year"),
        ("CRON_DIALECT=Crontab * /5 * * * *", "the space in \"* /5\""),
        ("0 * /5 * * * ?", "write \"*/5\" for one field"),
        ("* * * 0 * *", "day-of-month field, in \"0\": 0 is outside 1-31"),
        ("* * * L-31 * *", "day-of-month field, in \"L-31\": 31 is outside 0-30"),
        ("* * * * JANUAR1 *", "month field, in \"JANUAR1\": \"JANUAR1\" is not a name like JAN"),
        ("* * * * MO", "day-of-week field, in \"MO\": \"MO\" is not a name like MON"),
        ("* * * * * MON#6", "day-of-week field, in \"MON#6\": 6 is outside 1-5"),
        ("* * * * * 8", "day-of-week field, in \"8\": 8 is outside 0-7"),
        ("*/0 * * * * *", "second field, in \"*/0\": the step must not be zero"),
        ("99999999999999999999 * * * * *", "is outside 0-59"),
        ("0 0 L * *", "five fields have no L, W or #"),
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
fn an_offset_is_east_as_in_java_but_the_tz_prefix_follows_posix() {
    let start = "2025-01-01T00:00:00Z";
    for zone in ["GMT+8", "gmt+08:00", "UTC+8", "UT+0800", "+08:00", "+8", "+8:00", "Etc/GMT-8"] {
        assert_eq!(runs("0 12 * * *", zone, start)[..20], *"2025-01-01T04:00:00Z", "{zone}");
    }
    assert_eq!(runs("0 12 * * *", "GMT-3:30", start)[..20], *"2025-01-01T15:30:00Z");
    assert_eq!(runs("0 12 * * *", "Z", start)[..20], *"2025-01-01T12:00:00Z");
    for zone in ["", "PST", "+", "GMT+", "GMT8", "+19", "+08:60", "+08:00:30", "+é", "é"] {
        assert!(Cron::parse("@daily").unwrap().in_zone(zone).is_err(), "{zone}");
    }

    let prefixes = [("TZ=GMT+8", "20"), ("CRON_TZ=+08:00", "04"), ("cron_tz=\"asia/tokyo\"", "03")];
    for (prefix, hour) in prefixes {
        let cron = Cron::parse(&format!("{prefix} 0 12 * * *")).unwrap();
        assert_eq!(runs_of(&cron, start)[..13], format!("2025-01-01T{hour}"), "{prefix}");
    }
    assert_eq!(runs("CRON_TZ=Asia/Tokyo 0 12 * * *", "UTC", start)[..13], *"2025-01-01T12");
}

#[test]
fn days_near_the_end_of_a_month_stay_in_that_month() {
    let cases = [
        ("L-28", "2025-01-03 2025-03-03 2025-04-02 2025-05-03"),
        ("L-29,L", "2025-01-02 2025-01-31 2025-02-28 2025-03-02"),
        ("30W", "2025-01-30 2025-03-31 2025-04-30 2025-05-30"),
        ("L-2W", "2025-01-29 2025-02-26 2025-03-28 2025-04-28"),
    ];
    for (day, expected) in cases {
        assert_eq!(in_2025(&format!("0 0 0 {day} * ?")).replace("T00:00:00Z", ""), expected);
    }
    let leap_years = in_2025("0 0 0 L-28 2 ?").replace("-02-01T00:00:00Z", "");
    assert_eq!(leap_years, "2028 2032 2036 2040");
}

#[test]
fn the_rarest_days_are_found_and_impossible_ones_are_not() {
    for weekday in 0..7 {
        assert!(!in_2025(&format!("0 0 0 29 2 {weekday}")).contains("none"));
        assert!(!in_2025(&format!("0 0 0 L-28 2 {weekday}")).contains("none"));
    }
    assert_eq!(in_2025("0 0 0 L-7 * FRIL"), "none");
}
