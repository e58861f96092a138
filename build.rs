//! Sets `BROKERSIM_SOURCES` to a checksum of the sources, which tells apart builds of one version.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=BROKERSIM_SOURCES={:016x}", checksum(Path::new("src"))?);
    Ok(())
}

/// FNV-1a of each file, added up so that their order does not matter. Nor do line endings.
fn checksum(path: &Path) -> io::Result<u64> {
    if path.is_dir() {
        return fs::read_dir(path)?
            .try_fold(0, |sum, entry| Ok(checksum(&entry?.path())?.wrapping_add(sum)));
    }
    let bytes = fs::read(path)?.into_iter().filter(|&byte| byte != b'\r');
    Ok(bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    }))
}
