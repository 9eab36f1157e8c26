//! The GPU back end against the CPU's. These need the `view` feature and an adapter, which may be a software one.

#[path = "../it/corpus.rs"]
mod corpus;
mod numbers;
mod pictures;
