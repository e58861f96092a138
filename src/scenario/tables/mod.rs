//! The tables of a scenario. Each file declares a table's keys, the type that it becomes and how it
//! is read. The check for unknown keys, key paths, overrides and the JSON Schema follow from these.

pub(super) mod after;
pub(super) mod broker;
pub(super) mod budget;
pub(super) mod consumer;
pub(super) mod counts;
pub(super) mod design;
pub(super) mod distribution;
pub(super) mod each;
pub(super) mod generator;
pub(super) mod limits;
pub(super) mod objective;
pub(super) mod parts;
pub(super) mod producer;
pub(super) mod redelivery;
pub(super) mod resource;
pub(super) mod restart;
pub(super) mod selector;
pub(super) mod session;
pub(super) mod stress;
pub(super) mod top_level;
pub(super) mod trace;
pub(super) mod trouble;
