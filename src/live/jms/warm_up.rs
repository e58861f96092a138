//! A short run before the first real one, in which the JVM loads and compiles its code.

use crate::Result;
use crate::data::TraceCache;
use crate::live::plan::{Bounds, Plan};
use crate::scenario::ScenarioFile;
use crate::traffic::topology::Topology;
use crate::traffic::workload::Workload;

pub(in crate::live) const WARM_UP_MESSAGES: u64 = 600;

/// Every kind of consumer has a queue of its own, and gets a share of the messages.
const SCENARIO: &str = "duration = '1s'
    design = [{ name = 'warm-up', layout = 'per-consumer' }]
    [[producer]]
    name = 'p'
    outstanding = 4
    size = '16B'
    persistent = false
    properties.n.cycle = [0, 1]
    [[consumer]]
    name = 'listener'
    selector = 'n = 0'
    service = '100us'
    offline = [['200ms', '210ms']]
    [[consumer]]
    name = 'receiver'
    selector = 'n = 1'
    ack = 'transacted'
    ";

/// Calls `play` with a plan that suits `real`.
pub(in crate::live) fn warm_up<T>(real: &Plan, play: impl FnOnce(&Plan) -> Result<T>) -> Result<T> {
    let has_container = real.design.consumers.iter().any(|consumer| consumer.container.is_some());
    let text = format!("{SCENARIO}{}", if has_container { "concurrency = '2-2'" } else { "" });
    let is_persistent = real.design.producers.iter().any(|producer| producer.persistent);
    let text = text.replace("persistent = false", &format!("persistent = {is_persistent}"));
    let scenario = ScenarioFile::from_toml(&text, "warm-up")?.check()?;
    let design = &scenario.designs[0];
    let workload = Workload::new(design, scenario.duration, &TraceCache::default())?;
    let topology = Topology::new(design, &workload, &scenario.limits)?;
    let bounds = Bounds {
        messages: WARM_UP_MESSAGES,
        bytes: u64::MAX,
        connections: u64::MAX,
        frame_bytes: usize::MAX,
        protocol: real.protocol,
    };
    let mut plan = Plan::new(&scenario, design, &workload, &topology, &bounds)?;
    plan.names = real.names.for_warm_up();
    play(&plan)
}
