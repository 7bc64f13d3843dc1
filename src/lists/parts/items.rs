//! A whole list, of which only the items that are asked for are read.

use std::sync::Arc;

use super::listed::Scene;
use crate::home::Reader;

type ReadAt<T, R> = dyn Fn(&Scene<'_, R>, &[usize]) -> Vec<Option<T>> + Send;

/// Items are named by their positions.
pub struct Items<T, R = Reader> {
    len: usize,
    key: Box<dyn Fn(usize) -> u64 + Send>,
    read: Box<ReadAt<T, R>>,
}

impl<T: 'static, R: 'static> Items<T, R> {
    /// `key` tells an item from the others, and stays the same when the list is built again.
    pub fn of(items: Vec<T>, key: impl Fn(&T) -> u64) -> Self
    where
        T: Clone + Send + Sync,
    {
        let keyed = items.into_iter().map(|item| (key(&item), item)).collect();
        Self::paged(
            keyed,
            |(key, _)| *key,
            |_, page| page.into_iter().map(|(_, item)| Some(item)).collect(),
        )
    }

    /// For a list that holds only where each item is. `read` gives `None` for one that has gone since.
    pub fn paged<P: Clone + Send + Sync + 'static>(
        places: Vec<P>,
        key: fn(&P) -> u64,
        read: impl Fn(&Scene<'_, R>, Vec<P>) -> Vec<Option<T>> + Send + 'static,
    ) -> Self {
        let places = Arc::new(places);
        let keyed = places.clone();
        Self {
            len: places.len(),
            key: Box::new(move |at| key(&keyed[at])),
            read: Box::new(move |scene, positions| {
                read(
                    scene,
                    positions.iter().map(|at| places[*at].clone()).collect(),
                )
            }),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn key(&self, at: usize) -> u64 {
        (self.key)(at)
    }

    pub fn read(&self, scene: &Scene<'_, R>, positions: &[usize]) -> Vec<Option<T>> {
        (self.read)(scene, positions)
    }

    /// The first few items, read a page at a time.
    pub fn first<'a>(
        &'a self,
        count: usize,
        scene: &'a Scene<'_, R>,
    ) -> impl Iterator<Item = T> + 'a {
        const PAGE: usize = 4_000;
        let end = count.min(self.len);
        let page =
            move |start: usize| self.read(scene, &Vec::from_iter(start..end.min(start + PAGE)));
        (0..end).step_by(PAGE).flat_map(page).flatten()
    }
}
