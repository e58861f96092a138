//! The `brokersim` command.

fn main() {}
