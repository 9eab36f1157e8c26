//! What a reader leaves on a scene, so that a writer of the same format can edit the file and need not rebuild it.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// Where something was read from, in terms that only its own reader and writer know.
#[derive(Clone)]
pub struct Provenance(Arc<dyn Any + Send + Sync>);

impl Provenance {
    pub fn new<T: Any + Send + Sync>(record: T) -> Self {
        Self(Arc::new(record))
    }

    /// The record, if it is of this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

impl fmt::Debug for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Provenance")
    }
}
