//! Answers that are kept by key.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn known(&self) -> MutexGuard<'_, HashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.known().get(key).cloned()
    }

    pub fn keep(&self, key: &K, value: V) {
        self.known().insert(key.clone(), value);
    }

    /// No lock is held while the answer is worked out, so that may ask for another key's.
    pub fn get_or_init(&self, key: &K, work_out: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| {
            let value = work_out();
            self.keep(key, value.clone());
            value
        })
    }
}
