//! Plans that have been found already, so that playing a scene again, as seeking and rendering do, costs no second search.
//!
//! A search is a pure function, and each result is kept under a hash of all its inputs. So the memo never changes a result.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

/// The most plans that are kept: about 20 MB, and half an hour of motion.
const MOST_PLANS: usize = 20_000;

/// A plan and its error.
type Found = (Vec<f32>, f32);

/// Its clones share their plans.
#[derive(Clone, Default)]
pub struct Memo(Arc<Mutex<HashMap<u64, Found>>>);

impl Memo {
    pub(crate) fn recall_or(&self, inputs: &Fingerprint, search: impl FnOnce() -> Found) -> Found {
        let plans = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = inputs.0.finish();
        if let Some(known) = plans().get(&key) {
            return known.clone();
        }
        let found = search();
        let mut plans = plans();
        if plans.len() < MOST_PLANS {
            plans.insert(key, found.clone());
        }
        found
    }
}

impl Debug for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Memo")
    }
}

#[derive(Clone, Default)]
pub(crate) struct Fingerprint(DefaultHasher);

impl Fingerprint {
    pub fn numbers<T: Into<f64>>(&mut self, numbers: impl IntoIterator<Item = T>) {
        numbers.into_iter().for_each(|number| self.0.write_u64(number.into().to_bits()));
    }

    /// Anything small. Debug text has every field, and every digit that tells two numbers apart.
    pub fn text(&mut self, value: &impl Debug) {
        self.0.write(format!("{value:?}").as_bytes());
    }
}
