//! The broker's rules, as state machines with no clock of their own. `sim` drives them.

mod backlog;
mod context;
mod dead_letters;
mod destinations;
mod dispatch;
pub(crate) mod ids;
mod lineage;
mod match_set;
mod memory;
mod message;
mod model;
mod obstacle;
mod pool;
mod processor;
mod queue;
mod rank_set;
mod scheduler;
mod subscriptions;
mod topic;
mod turn;

pub(crate) use context::{Delivery, Effort};
pub(crate) use dead_letters::DeadLetterQueue;
pub(crate) use destinations::{Broker, Channel, Task, Worker};
pub(crate) use dispatch::queue_model;
pub(crate) use lineage::Lineage;
pub(crate) use match_set::{MatchSet, MatchSets};
pub(crate) use memory::Shortage;
pub(crate) use message::{Extras, Message, Stage};
pub(crate) use model::QueueModel;
pub(crate) use obstacle::Obstacle;
pub(crate) use pool::Pool;
pub(crate) use processor::{Cause, Processor};
pub(crate) use queue::{CAPACITY, Queue};
pub(crate) use scheduler::{Grant, Role, Scheduler};
pub(crate) use subscriptions::{Flow, Options};
pub(crate) use topic::{Published, SubscriptionKind};
