//! The registry of threads. loom reports two users of one record, since each writes its value.

use crate::rig::{Racer, explore};
use crate::sync::{Registration, Registry, UnsafeCell};
use std::rc::Rc;

type Records = Registry<UnsafeCell<usize>>;

/// Registers, and counts that in the record.
fn register(records: &Records) -> Registration<UnsafeCell<usize>> {
    let record = records.register(|| UnsafeCell::new(0));
    // SAFETY: the record is ours alone, which is what the models check.
    record.with_mut(|uses| unsafe { *uses += 1 });
    record
}

fn uses(records: &Records) -> Vec<usize> {
    // SAFETY: every other thread has been joined.
    records.iter().map(|record| record.with(|uses| unsafe { *uses })).collect()
}

/// A search may begin at a record of which its thread knows only through the cursor.
#[test]
fn a_search_against_a_move_of_the_cursor_to_a_new_record() {
    explore(|| {
        let records = Rc::new(Records::new());
        let threads = [(); 2].map(|()| {
            let records = Rc::clone(&records);
            Racer::spawn(move || (0..2).for_each(|_| drop(register(&records))))
        });
        threads.into_iter().for_each(Racer::join);
        assert_eq!(uses(&records).iter().sum::<usize>(), 4);
    });
}

#[test]
fn two_searches_find_the_free_records_before_the_cursor() {
    explore(|| {
        let records = Rc::new(Records::new());
        let [oldest, newer @ ..] = [(); 3].map(|()| register(&records));
        drop(oldest);
        let _at_the_cursor = register(&records);
        drop(newer);
        let theirs = Rc::clone(&records);
        let other = Racer::spawn(move || register(&theirs));
        let _both = (register(&records), other.join());
        assert_eq!(uses(&records), [2; 3]);
    });
}
