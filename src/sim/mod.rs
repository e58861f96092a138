//! One replication of one design: the simulated broker, its clients, and the links between them.

pub(crate) use crate::broker::{
    Bottleneck, Evidence, Incident, Load, Plan, Replication, Shortage, Spell, Stall, Starvation,
    simulate,
};
