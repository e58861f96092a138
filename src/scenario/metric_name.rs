//! The name of a metric in plain words.

/// `p99 latency` for `latency_ms.p99`.
pub(super) fn figure_name(keys: &[&str]) -> String {
    let statistic = |key| match key {
        "max" => "maximum",
        "p999" => "p99.9",
        "end" => "final",
        "in_flight" => "in-flight",
        other => other,
    };
    let name = match *keys {
        ["latency_ms", key] => &format!("{} latency", statistic(key)),
        ["end_to_end_ms", key] => &format!("{} time from end to end", statistic(key)),
        ["wait_ms"] => "mean wait for a slot",
        ["messages", "duplicates"] => "number of duplicates",
        ["messages", "lost_in_restart"] => "number of messages lost in a restart",
        ["repeated"] => "number of repeated sends",
        ["round_trip_ms", key] => &format!("{} round trip", statistic(key)),
        ["worst", "latency_ms", key] => &format!("{} latency of the worst group", statistic(key)),
        [key] if key.starts_with("within_") => &format!(
            "share of messages done {}",
            plain(key).replace(" every", " in every").replace(" per ", " for the worst ")
        ),
        ["depth", "growth_per_s"] => "backlog growth",
        ["depth", key] => &format!("{} depth", statistic(key)),
        ["oldest_ms"] => "age of the oldest unfinished message",
        ["throughput_per_s"] => "throughput",
        ["offered_per_s"] => "offered rate",
        ["blocked_ms"] => "blocked time",
        ["utilization"] => "utilisation",
        ["unstable"] => "instability flag",
        ["instances"] => "number of instances",
        ["concurrency", key] => &format!("{} concurrency", statistic(key)),
        ["spooled"] => "number of spooled messages",
        ["messages", "out_of_order"] => "number of messages out of order",
        ["broker", "cpu_ms", "persist"] => "broker's time for storing, reading back and commits",
        ["replied"] => "number of replies",
        ["timed_out"] => "number of timeouts",
        ["broker", "cpu_utilization"] => "broker's processor use",
        ["broker", "cpu_us_per_message"] => "processor time per message",
        ["broker", "cpu_ms", cause] => &format!("broker's {} time", plain(cause)),
        ["broker", "dead_letter_depth"] => "depth of the dead-letter queue",
        ["broker", key] if key.ends_with("_bytes") => &format!("broker's {}", plain(key)),
        ["broker", key] => &format!("number of {}", plain(key)),
        ["messages", "zombies"] | ["zombies"] => "number of zombies",
        ["messages", "dead_lettered"] => "number of dead-lettered messages",
        ["messages", key]
        | [key @ ("produced" | "unsent" | "enqueued" | "consumed" | "remaining")] => {
            &format!("number of {} messages", plain(key))
        }
        _ => &Vec::from_iter(keys.iter().map(|key| plain(key))).join(" "),
    };
    name.to_owned()
}

/// A key without its unit and underscores.
fn plain(key: &str) -> String {
    let stem = ["_ms", "_bytes", "_per_s"].into_iter().find_map(|unit| key.strip_suffix(unit));
    stem.unwrap_or(key).replace('_', " ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_metric_is_named_without_its_path() {
        let cases = [
            ("latency_ms.p999", "p99.9 latency"),
            ("consumers.refunds.latency_ms.p99", "p99 latency of `refunds`"),
            ("producers.\"a.b\".round_trip_ms.max", "maximum round trip of `a.b`"),
            ("destinations.main.depth.end", "final depth of `main`"),
            ("consumers.c.remaining", "number of remaining messages for `c`"),
            ("messages.expired", "number of expired messages"),
            ("broker.peak_memory_bytes", "broker's peak memory"),
            ("broker.context_switches", "number of context switches"),
        ];
        for (metric, expected) in cases {
            assert_eq!(crate::scenario::Metric::in_result(metric).name(), expected);
        }
    }
}
