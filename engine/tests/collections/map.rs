use crate::{NANO, SECOND, YEAR};
use shardwheel::timer_map::Entry;
use shardwheel::{TimerMap, TimerQueue};
use std::collections::BTreeMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::time::Instant;

#[test]
fn an_overwrite_of_a_due_key_is_not_lost_to_its_old_deadline() {
    let (start, mut map) = (Instant::now(), TimerMap::new());
    map.insert("a", "old", start);
    map.insert("b", "old", start + SECOND);
    assert_eq!(map.pop_expired(start + 2 * SECOND), Some(("a", "old")));
    assert_eq!(map.insert("b", "fresh", start + 3 * SECOND), Some("old"));
    assert_eq!(map.pop_expired(start + 2 * SECOND), None);
    assert_eq!(map.pop_expired(start + 3 * SECOND), Some(("b", "fresh")));
    assert!(map.is_empty() && !map.reset("b", start));
}

#[test]
fn keys_are_looked_up_in_their_borrowed_form() {
    let (start, mut map) = (Instant::now(), TimerMap::new());
    map.insert(String::from("key"), 1, start);
    *map.get_mut("key").unwrap() += 1;
    assert!(map.contains_key("key") && map.reset("key", start + SECOND));
    assert_eq!((map.get("key"), map.deadline("key")), (Some(&2), Some(start + SECOND)));
    assert_eq!(format!("{map:?}"), r#"{"key": 2}"#);
    assert_eq!(map.remove_entry("key"), Some((String::from("key"), 2)));
    assert_eq!(map.remove("key"), None);
}

#[test]
fn an_entry_moves_a_deadline_only_when_it_is_asked_to() {
    let (start, mut map) = (Instant::now(), TimerMap::new());
    *map.entry("a").or_default(start) += 1;
    *map.entry("a").or_insert_with(|| unreachable!(), start + YEAR) += 1;
    assert_eq!(map.peek_earliest(), Some((&"a", &2, start)));

    let Entry::Occupied(mut entry) = map.entry("a").and_reset(start + SECOND) else { panic!() };
    assert_eq!((entry.key(), entry.get(), entry.deadline()), (&"a", &2, start + SECOND));
    assert_eq!(entry.insert(3, start + YEAR), 2);
    assert_eq!(map.pop_expired(start + SECOND), None);
    assert_eq!(map.entry("a").insert_entry(4, start).remove_entry(), ("a", 4));

    let Entry::Vacant(entry) = map.entry("a").and_reset(start) else { panic!() };
    assert_eq!(entry.into_key(), "a");
    assert_eq!((map.len(), map.next_deadline()), (0, None));
    assert_eq!(*map.entry("four").or_insert_with_key(|key| key.len(), start), 4);
    assert_eq!(map.pop_expired(start), Some(("four", 4)));
}

#[test]
fn a_value_counts_as_expired_from_its_deadline_on() {
    let (deadline, mut map) = (Instant::now() + SECOND, TimerMap::new());
    map.insert("a", 1, deadline);
    *map.get_unexpired_mut("a", deadline - NANO).unwrap() += 1;
    assert_eq!(map.get_unexpired("a", deadline - NANO), Some(&2));
    assert_eq!(map.get_unexpired("a", deadline), None);
    assert_eq!(map.get_unexpired_mut("a", deadline), None);
    assert!(matches!(map.entry_unexpired("a", deadline - NANO), Entry::Occupied(_)));
    assert!(matches!(map.entry_unexpired("a", deadline), Entry::Vacant(_)));
    assert_eq!((map.len(), map.pop_expired(deadline)), (0, None));
}

#[test]
fn a_cache_with_equal_deadlines_does_not_keep_evicting_its_newest_value() {
    let (deadline, mut map) = (Instant::now(), TimerMap::new());
    for key in 0..1_000 {
        if map.len() == 100 {
            map.pop_earliest();
        }
        map.insert(key, (), deadline);
    }
    assert!(map.keys().all(|&key| key >= 800), "{map:?}");
}

#[test]
fn keys_with_one_hash_stay_apart() {
    #[derive(Default)]
    struct Constant;

    impl Hasher for Constant {
        fn write(&mut self, _: &[u8]) {}

        fn finish(&self) -> u64 {
            7
        }
    }

    let start = Instant::now();
    let mut map: TimerMap<_, _, BuildHasherDefault<Constant>> =
        (0..50).map(|key| (key, key * 2, start + (50 - key) * SECOND)).collect();
    for key in (0..50).rev() {
        assert_eq!(map.get(&key), Some(&(key * 2)));
        assert_eq!(map.pop_expired(start + YEAR), Some((key, key * 2)));
        assert!(!map.contains_key(&key));
    }
}

#[test]
fn it_has_the_methods_of_a_collection() {
    let (start, mut map) = (Instant::now(), TimerMap::with_capacity(10_000));
    assert!(map.capacity() >= 10_000);
    map.extend((0..10_000).map(|key| (key, key, start + key * SECOND)));
    map.retain(|key, _| key % 5_000 == 4_999);
    map.shrink_to_fit();
    assert_eq!((map.len(), map.capacity()), (2, 2));

    map.values_mut().for_each(|value| *value += 1);
    assert_eq!(map.values().sum::<u32>(), 15_000);
    assert_eq!(BTreeMap::from_iter(map.clone()), [(4_999, 5_000), (9_999, 10_000)].into());
    assert_eq!(map.next_deadline(), Some(start + 4_999 * SECOND));
    map.clear();
    assert_eq!((map.len(), map.next_deadline()), (0, None));
}

#[test]
fn both_are_send_sync_and_unpin() {
    fn check<T: Send + Sync + Unpin + Default>() -> T {
        T::default()
    }
    assert!(check::<TimerQueue<std::marker::PhantomPinned>>().is_empty());
    assert!(check::<TimerMap<u8, std::marker::PhantomPinned>>().is_empty());
}
