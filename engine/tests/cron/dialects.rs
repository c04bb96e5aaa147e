use crate::runs_of;
use shardwheel::Cron;
use shardwheel::Dialect::{self, Crontab, Kubernetes, Quartz, Spring};

const DIALECTS: [Dialect; 4] = [Spring, Quartz, Crontab, Kubernetes];
const NEW_YEAR: &str = "2025-01-01T00:00:00Z";

fn rows(table: &'static str) -> Vec<Vec<&'static str>> {
    table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').collect())
        .collect()
}

fn spring_rows() -> Vec<Vec<&'static str>> {
    rows(include_str!("../data/cron-cases.tsv"))
}

fn dialect_rows() -> Vec<Vec<&'static str>> {
    rows(include_str!("../data/cron-dialects.tsv"))
}

fn dialect(name: &str) -> Dialect {
    DIALECTS.into_iter().find(|dialect| dialect.to_string().eq_ignore_ascii_case(name)).unwrap()
}

/// In UTC, unless the expression names a zone.
fn zoned(cron: Cron) -> Cron {
    if cron.to_string().starts_with("CRON_TZ=") { cron } else { cron.in_zone("UTC").unwrap() }
}

fn days(cron: Cron) -> String {
    runs_of(&zoned(cron), NEW_YEAR).replace("2025-", "").replace("T00:00:00Z", "")
}

#[track_caller]
fn assert_round_trip(cron: &Cron, starts: &[&str]) {
    let text = cron.to_string();
    let again = Cron::parse(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
    assert_eq!(again.to_string(), text);
    for start in starts {
        assert_eq!(runs_of(&again, start), runs_of(cron, start), "{text} from {start}");
    }
}

#[test]
fn every_case_of_the_spring_table_passes() {
    assert_eq!(spring_rows().len(), 532);
    for row in spring_rows() {
        let [expression, zone, start, expected, _] = row[..] else { panic!("{row:?}") };
        let cron = Cron::parse_as(expression, Spring).unwrap().in_zone(zone).unwrap();
        assert_eq!(runs_of(&cron, start), expected, "{row:?}");
    }
}

#[test]
fn every_case_of_the_dialect_table_passes_and_parse_never_picks_other_days() {
    assert_eq!(dialect_rows().len(), 198);
    for row in dialect_rows() {
        let mut readings = vec![Cron::parse_as(row[1], dialect(row[0])).unwrap()];
        match Cron::parse(row[1]) {
            Ok(cron) => readings.push(cron),
            Err(error) => assert!(error.to_string().contains("two meanings"), "{row:?}: {error}"),
        }
        for cron in readings.into_iter().map(zoned) {
            for (start, expected) in row[2..].iter().map(|pair| pair.split_once('>').unwrap()) {
                assert_eq!(runs_of(&cron, start).split(' ').next(), Some(expected), "{row:?}");
            }
        }
    }
}

#[test]
fn two_meanings_are_refused_and_parse_as_gives_each() {
    #[rustfmt::skip]
    let cases = [
        ("0 0 0 ? * 2-6", [(Spring, "01-02 01-03 01-04 01-07"), (Quartz, "01-02 01-03 01-06 01-07")]),
        ("0 0 0 ? * 6#3", [(Spring, "01-18 02-15 03-15 04-19"), (Quartz, "01-17 02-21 03-21 04-18")]),
        ("0 0 0 ? * */2", [(Spring, "01-03 01-05 01-06 01-08"), (Quartz, "01-02 01-04 01-05 01-07")]),
        ("0 0 0 * * 6-1", [(Spring, "01-04 01-05 01-06 01-11"), (Quartz, "01-03 01-04 01-05 01-10")]),
        ("0 0 */2 * 3", [(Crontab, "01-15 01-29 02-05 02-19"), (Kubernetes, "01-03 01-05 01-07 01-08")]),
    ];
    for (expression, meanings) in cases {
        let error = Cron::parse(expression).unwrap_err().to_string();
        assert!(error.contains("parse_as"), "{error}");
        for (dialect, expected) in meanings {
            assert!(error.contains(&format!("in {dialect} it is")), "{error}");
            assert_eq!(
                days(Cron::parse_as(expression, dialect).unwrap()),
                expected,
                "{expression}"
            );
        }
    }
}

#[test]
fn the_refusal_spells_out_both_meanings() {
    let cases = [
        (
            "0 0 12 ? * 2,3",
            "in Spring it is Tuesday, Wednesday, but in Quartz it is Monday, Tuesday",
        ),
        ("0 0 12 ? * 6L", "in Spring it is the last Saturday, but in Quartz it is the last Friday"),
        (
            "0 0 */2 * 3",
            "in Crontab it is the given days of the month only if they are a Wednesday",
        ),
        ("0 0 */2 * 3", "Kubernetes it is the given days of the month and also every Wednesday"),
    ];
    for (expression, meanings) in cases {
        let error = Cron::parse(expression).unwrap_err().to_string();
        assert!(error.contains(meanings), "{error}");
    }
}

#[test]
fn a_system_that_refuses_an_expression_has_no_say_in_its_meaning() {
    let cases = [
        ("0 0 0 * * 1-5", Spring),  // Quartz needs a `?`,
        ("0 0 0 ? * 0-4", Spring),  // has no day 0,
        ("0 0 0 ? * 1,5L", Spring), // and no `L` in a list.
        ("0 0 0 ? * 6-2", Quartz),
        ("0 0 0 ? * L", Quartz),
        ("0 0 0 ? * 2-6 *", Quartz),
        ("0 0 */2 * 7", Crontab),
        ("0 0 ? * 1/2", Kubernetes),
        ("0 0 * * 1/2", Kubernetes), // cronie has no step after a single value.
    ];
    for (expression, dialect) in cases {
        let expected = days(Cron::parse_as(expression, dialect).unwrap());
        assert_eq!(days(Cron::parse(expression).unwrap()), expected, "{expression}");
    }
}

#[test]
fn the_stored_text_is_stable() {
    let cases = [
        ("0 0 12 ? * 2-6", Quartz, "CRON_DIALECT=Quartz 0 0 12 ? * 2-6"),
        ("0 0 12 * * 2-6", Quartz, "CRON_DIALECT=Quartz 0 0 12 * * 2-6"),
        ("0 0 12 * * 2-6", Spring, "0 0 12 * * 2-6"),
        ("cron_dialect=spring 0 0 12 ? * 2", Quartz, "CRON_DIALECT=Spring 0 0 12 ? * 2"),
        (
            "TZ=asia/tokyo 0 0 */2 * 3",
            Crontab,
            "CRON_TZ=Asia/Tokyo CRON_DIALECT=Crontab 0 0 */2 * 3",
        ),
        ("'TZ=-3  @every  1h'", Kubernetes, "CRON_TZ=-03:00 @every 1h"),
    ];
    for (expression, dialect, expected) in cases {
        assert_eq!(Cron::parse_as(expression, dialect).unwrap().to_string(), expected);
    }
}

#[test]
fn stored_texts_that_their_own_system_would_refuse_keep_their_meaning() {
    let cases = [
        ("CRON_DIALECT=Crontab 0 0 * * 1/2", "0 0 * * MON,WED,FRI,SUN"),
        ("CRON_DIALECT=Kubernetes 0 0 * * 1/2", "0 0 * * MON,WED,FRI"),
        ("5/30 0 */2 * 7", "0 5,35 0 */2 * SUN"),
        ("CRON_DIALECT=Spring * /5 * * * *", "* */5 * * * *"),
    ];
    for (stored, meaning) in cases {
        let [stored, meaning] = [stored, meaning].map(|text| Cron::parse(text).unwrap());
        assert_eq!(days(stored.clone()), days(meaning), "{stored}");
    }
}

#[test]
fn the_text_of_both_tables_reads_back_to_the_same_runs_in_any_dialect_and_zone() {
    const ZONES: [&str; 6] =
        ["Europe/Berlin", "america/nuuk", "US/Eastern", "GMT+8", "-3:30", "Etc/GMT+8"];
    // Just before Europe's clocks change.
    const STARTS: [&str; 2] = ["2027-03-27T23:00:00Z", "2027-10-30T23:00:00Z"];
    let mut random = fastrand::Rng::with_seed(12);
    let expressions = spring_rows().into_iter().map(|row| row[0]);
    let mut checked = 0;
    for expression in expressions.chain(dialect_rows().into_iter().map(|row| row[1])) {
        for cron in DIALECTS.into_iter().flat_map(|dialect| Cron::parse_as(expression, dialect)) {
            assert_round_trip(&cron, &STARTS);
            assert_round_trip(&cron.in_zone(random.choice(ZONES).unwrap()).unwrap(), &STARTS);
            checked += 1;
        }
    }
    assert!(checked > 1_000, "only {checked} were checked");
}

#[test]
fn a_posix_rule_and_the_longest_expression_read_back() {
    let cron = Cron::parse("TZ=CET-1CEST,M3.5.0,M10.5.0/3 30 2 * * *").unwrap();
    assert_round_trip(&cron, &["2027-03-27T23:00:00Z"]);
    let longest = format!("{}10 0 12 ? * 2-6", "1,".repeat(504)).replacen('1', "11", 1);
    assert_eq!(longest.len(), 1_024);
    let cron = Cron::parse_as(&longest, Quartz).unwrap().in_zone("Europe/Berlin").unwrap();
    assert_round_trip(&cron, &[NEW_YEAR]);
}

#[test]
fn whatever_parses_can_be_searched_and_read_back() {
    const PIECES: [&str; 24] = [
        "*", "*", "*", "?", "0", "1", "5", "7", "12", "31", "2030", "L", "W", "LW", "L-", "#", "-",
        "/", ",", "SUN", "feb", "é", "+", "'",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut parsed = 0;
    for _ in 0..60_000 {
        let mut fields = vec!["*".to_owned(); random.usize(5..=7)];
        for _ in 0..2 {
            let index = random.usize(..fields.len());
            fields[index] = (0..random.u8(1..=4)).map(|_| random.choice(PIECES).unwrap()).collect();
        }
        if let Ok(cron) = Cron::parse_as(&fields.join(" "), random.choice(DIALECTS).unwrap()) {
            let start = std::time::UNIX_EPOCH;
            assert!(cron.next_after(start).is_none_or(|next| next > start), "{cron}");
            assert_round_trip(&cron, &[NEW_YEAR]);
            parsed += 1;
        }
    }
    assert!(parsed > 500, "only {parsed} parsed");
}

#[cfg(feature = "serde")]
#[test]
fn serde_writes_and_reads_the_text() {
    let cron = Cron::parse_as("0 0 12 ? * 2-6", Quartz).unwrap().in_zone("Asia/Tokyo").unwrap();
    let json = serde_json::to_string(&cron).unwrap();
    assert_eq!(json, r#""CRON_TZ=Asia/Tokyo CRON_DIALECT=Quartz 0 0 12 ? * 2-6""#);
    let again: Cron = serde_json::from_reader(json.as_bytes()).unwrap();
    assert_eq!(runs_of(&again, NEW_YEAR), runs_of(&cron, NEW_YEAR));
    let stored: Cron = serde_json::from_str(r#""* /5 * * * *""#).unwrap();
    assert_eq!(stored.to_string(), "CRON_DIALECT=Spring * /5 * * * *");
    let error = serde_json::from_str::<Cron>(r#""0 24 * * *""#).unwrap_err();
    assert!(error.to_string().contains("24 is outside 0-23"), "{error}");
}
