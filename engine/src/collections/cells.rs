//! The walk over a slab that all the iterators share.

use super::slab::{Index, PAGE, Page};
use std::iter::{Enumerate, FlatMap, Zip};
use std::ops::RangeFrom;
use std::slice;

type CellOf<Pages> = <<Pages as Iterator>::Item as IntoIterator>::Item;
type Numbered<P> = Zip<RangeFrom<usize>, <P as IntoIterator>::IntoIter>;
type Number<P> = fn((usize, P)) -> Numbered<P>;

/// Walks the cells of borrowed or owned pages.
pub(super) struct CellIter<Pages: Iterator<Item: IntoIterator>> {
    cells: FlatMap<Enumerate<Pages>, Numbered<Pages::Item>, Number<Pages::Item>>,
    /// How many of them are occupied.
    pub(super) left: usize,
}

impl<Pages: Iterator<Item: IntoIterator>> CellIter<Pages> {
    pub(super) fn new(left: usize, pages: Pages) -> Self {
        let number: Number<Pages::Item> = |(number, page)| (number * PAGE..).zip(page);
        Self { cells: pages.enumerate().flat_map(number), left }
    }

    /// What `open` makes of the next occupied cell.
    #[inline]
    pub(super) fn next<R>(
        &mut self,
        open: impl Fn(CellOf<Pages>, Index) -> Option<R>,
    ) -> Option<R> {
        self.left = self.left.checked_sub(1)?;
        self.cells.find_map(|(number, cell)| open(cell, Index::new(number)))
    }
}

impl<T> Clone for CellIter<slice::Iter<'_, Page<T>>> {
    fn clone(&self) -> Self {
        Self { cells: self.cells.clone(), left: self.left }
    }
}

/// The traits of an iterator that wraps [`CellIter`]. `$open` makes an item of an occupied cell.
macro_rules! iterator {
    (<$($parameter:tt),*> $name:ident => $item:ty, $open:expr) => {
        impl<$($parameter),*> Iterator for $name<$($parameter),*> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                self.0.next($open)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.0.left, Some(self.0.left))
            }
        }

        impl<$($parameter),*> ExactSizeIterator for $name<$($parameter),*> {}

        impl<$($parameter),*> std::iter::FusedIterator for $name<$($parameter),*> {}

        impl<$($parameter),*> std::fmt::Debug for $name<$($parameter),*> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.len()).finish_non_exhaustive()
            }
        }
    };
}
pub(super) use iterator;
