//! Python's pickles, and the PyTorch and joblib files built on them, read as data only.
//!
//! A pickle is a program for a small stack machine, which may ask for any function to be imported and called.
//! `machine` follows it without doing either: a call stays a record of a name and its arguments. `objects` then
//! recognises the few records that stand for arrays, and anything else is left [`Data::Unread`].

mod machine;
mod objects;

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_scene::Diagnostic;

use super::data::{Data, MOST_UNPACKED_BYTES};
use machine::{Machine, Value};
use objects::Objects;

/// The most objects in one file, each counted as often as it is referred to.
const MOST_OBJECTS: usize = 1 << 23;
/// How deeply objects, and pickles within pickles, may nest.
const DEEPEST: usize = 48;
/// What `torch.save` pickled first, before PyTorch 1.6 made its files archives.
const TORCH_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";

/// The numbers of PyTorch's tensors, by the keys that its pickle gives them.
type Storages = BTreeMap<String, Result<Arc<[u8]>, Diagnostic>>;

/// What a file has used of its limits. A pickle can refer to one object many times, so its size says little.
#[derive(Debug, Default)]
pub(super) struct Budget {
    parsed: usize,
    built: usize,
    bytes: usize,
    depth: usize,
}

impl Budget {
    fn check(&self) -> Result<(), Diagnostic> {
        let limit = if self.parsed.max(self.built) > MOST_OBJECTS {
            format!("{MOST_OBJECTS} objects")
        } else if self.bytes > MOST_UNPACKED_BYTES {
            format!("{} MiB", MOST_UNPACKED_BYTES >> 20)
        } else if self.depth > DEEPEST {
            format!("{DEEPEST} levels of nesting")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("the pickle is over the limit of {limit}")))
    }

    /// Accounts for bytes, before they are allocated.
    pub fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.check()
    }

    /// Accounts for objects, before they are made.
    pub fn build(&mut self, objects: usize) -> Result<(), Diagnostic> {
        self.built = self.built.saturating_add(objects);
        self.check()
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<Data, Diagnostic> {
    parse_within(bytes, &mut Budget::default())
}

pub(super) fn parse_within(bytes: &[u8], budget: &mut Budget) -> Result<Data, Diagnostic> {
    let mut machine = Machine::new(bytes, budget);
    let mut storages = Storages::new();
    let mut top = machine.run()?;
    if bytes[..machine.position()].ends_with(TORCH_MAGIC) {
        // The format's version and the platform's sizes come before the object, and the storages after it.
        machine.run()?;
        machine.run()?;
        top = machine.run()?;
        storages = trailing_storages(&mut machine)?;
    }
    let is_followed = machine.rest().starts_with(b"\x80");
    let mut tops = vec![top];
    // A loop that calls `pickle.dump` on one file leaves a pickle for each turn.
    while is_followed && !machine.rest().is_empty() {
        tops.push(machine.run()?);
    }
    let values = machine.into_values();
    let mut objects = Objects::new(&values, &storages, budget);
    let mut read: Vec<Data> = tops.into_iter().map(|top| objects.data(top)).collect::<Result<_, _>>()?;
    Ok(if is_followed { Data::List(read) } else { read.remove(0) })
}

/// The storages of an old PyTorch file: a pickled list of their keys, and then each as a count and its items.
fn trailing_storages(machine: &mut Machine) -> Result<Storages, Diagnostic> {
    let keys = machine.run()?;
    let mut sizes = BTreeMap::new();
    for value in machine.values() {
        if let Value::Persistent(id) = value {
            sizes.extend(objects::storage_id(machine.values(), *id).map(|(key, dtype)| (key, dtype.size)));
        }
    }
    let mut storages = Storages::new();
    for key in machine.values()[keys].items().to_vec() {
        let key = machine.values()[key].text().unwrap_or_default().into_owned();
        let size = *sizes.get(&key).ok_or_else(|| Diagnostic::error("a tensor is of a type that is not read"))?;
        let count = machine.unsigned(8)?;
        storages.insert(key, Ok(machine.take(count.saturating_mul(size))?.into()));
    }
    Ok(storages)
}

/// A PyTorch archive, given its members: `NAME/data.pkl`, and `NAME/data/KEY` for each storage.
pub(super) fn parse_torch_archive(members: Vec<(String, Result<Vec<u8>, Diagnostic>)>) -> Result<Data, Diagnostic> {
    let mut pickle = Vec::new();
    let mut storages = Storages::new();
    for (name, bytes) in members {
        if name.ends_with("/data.pkl") {
            pickle = bytes?;
        } else if name.ends_with("/byteorder") && bytes.as_ref().is_ok_and(|order| order == b"big") {
            return Err(Diagnostic::error("the tensors were saved on a big-endian machine, and are not read"));
        } else if let Some((_, key)) = name.rsplit_once("/data/") {
            storages.insert(key.to_owned(), bytes.map(Arc::from));
        }
    }
    let mut budget = Budget::default();
    let mut machine = Machine::new(&pickle, &mut budget);
    let top = machine.run()?;
    let values = machine.into_values();
    Objects::new(&values, &storages, &mut budget).data(top)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_never_made_and_is_named_to_whoever_needs_its_result() {
        let data = parse(b"(dVjoints\ncos\nsystem\n(Vexit 1\ntRs.").unwrap();
        assert!(data.get("joints").unwrap().array().unwrap_err().message().contains("os.system"));
    }

    #[test]
    fn a_list_that_holds_itself_ends() {
        assert!(matches!(parse(b"]q\x00h\x00a.").unwrap().items(), [Data::Unread(_)]));
    }

    #[test]
    fn a_small_pickle_cannot_grow_past_the_limits() {
        // Each DUP and TUPLE2 doubles the tree.
        let doubling = [&b"K\x01"[..], &b"2\x86".repeat(40), b"."].concat();
        assert!(parse(&doubling).unwrap_err().message().contains("objects"));
        let deep = [&b"K\x01"[..], &[0x85; 10_000], b"."].concat();
        assert!(parse(&deep).unwrap_err().message().contains("nesting"));
        assert!(parse(b"\x80\x04\x8e\xff\xff\xff\xff\xff\xff\xff\x7f.").unwrap_err().message().contains("cut short"));
    }
}
