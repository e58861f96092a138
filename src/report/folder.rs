//! The folder of `--out`: written whole or not at all, and never at the cost of another's file.
//!
//! A manifest records the length and checksum of each file that we wrote. Only a plain file that
//! still matches it is ours to replace.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Error, Result};

/// The one subfolder. A chart of ours that a new report no longer has is removed from it.
pub(crate) const CHARTS: &str = "charts";
const MANIFEST: &str = ".brokersim-files";
const MANIFEST_HEADING: &str =
    "# Files that brokersim wrote, and may replace while they are unchanged.";

/// Contents by name: `report.html`, `charts/depth.svg`.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;
/// Fingerprints by name.
type Manifest = BTreeMap<String, String>;

/// A user's name as part of a file name. Names can clash, so put a number in front.
pub(crate) fn file_stem(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(40).collect()
}

pub(crate) struct Folder {
    path: PathBuf,
    /// The files that a report of this kind can have. Ours go if the new one lacks them.
    names: Vec<String>,
}

impl Folder {
    /// Makes sure that the files `names` could be written to `path`, and leaves no trace.
    /// Call it before the work whose results would otherwise be lost.
    pub fn open(path: &Path, names: &[String]) -> Result<Self> {
        let folder = Self { path: path.to_owned(), names: names.to_vec() };
        folder.probe().map_err(|cause| Error::bad_input(folder.cannot_write(&cause)))?;
        folder.claim(names)?;
        Ok(folder)
    }

    fn probe(&self) -> io::Result<()> {
        let path = std::path::absolute(&self.path)?;
        let absent =
            |path: &&Path| path.symlink_metadata().is_err_and(|e| e.kind() == ErrorKind::NotFound);
        let existing = path.ancestors().find(|path| !absent(path)).unwrap_or(&path);
        if !existing.metadata()?.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        scratch_in(existing)?;
        let charts = self.path.join(CHARTS);
        if charts.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            scratch_in(&charts)?;
        }
        Ok(())
    }

    /// Writes all of `files`, or fails and leaves what was there.
    pub fn write(&self, files: &Files) -> Result<()> {
        let failed = |cause| Error::failure(self.cannot_write(&cause));
        fs::create_dir_all(&self.path).map_err(failed)?;
        // Two runs into one folder take turns, where the system can lock a folder.
        let _turn = File::open(&self.path).and_then(|folder| folder.lock().map(|()| folder));

        let mut ours = self.claim(files.keys())?;
        let is_stale = |name: &String| {
            (name.contains('/') || self.names.contains(name)) && !files.contains_key(name)
        };
        let stale: Vec<_> =
            ours.extract_if(.., |name, _| is_stale(name)).map(|(name, _)| name).collect();
        ours.extend(files.iter().map(|(name, bytes)| (name.clone(), fingerprint(bytes))));
        let listed = ours.iter().map(|(name, print)| format!("{print} {name}\n"));
        let manifest = format!("{MANIFEST_HEADING}\n{}", listed.collect::<String>());

        let new = files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
        let new: Vec<_> = new.chain([(MANIFEST, manifest.as_bytes())]).collect();
        self.replace(&new, &stale).map_err(failed)
    }

    /// Writes everything aside first, so that only renames touch the report that is there.
    fn replace(&self, new: &[(&str, &[u8])], stale: &[String]) -> io::Result<()> {
        let scratch = scratch_in(&self.path)?;
        let aside = |kind: &str, index: usize| scratch.path().join(format!("{kind}-{index}"));
        let outgoing = new.iter().map(|file| file.0).chain(stale.iter().map(String::as_str));
        let outgoing = outgoing.map(|name| self.path.join(name)).filter(|path| path.exists());
        let mut moves: Vec<_> =
            outgoing.zip(0..).map(|(path, n)| (path, aside("old", n))).collect();
        for (index, (name, bytes)) in new.iter().enumerate() {
            let mut file = File::create_new(aside("new", index))?;
            file.write_all(bytes)?;
            file.sync_data()?;
            moves.push((aside("new", index), self.path.join(name)));
        }
        if new.iter().any(|(name, _)| name.contains('/')) {
            fs::create_dir_all(self.path.join(CHARTS))?;
        }
        rename_all(&moves)
    }

    /// The files that are ours, or an error if one of `names` is taken by anything else.
    fn claim<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Manifest> {
        let found = |name: &str| self.path.join(name).symlink_metadata().ok();
        if found(CHARTS).is_some_and(|charts| !charts.is_dir()) {
            return Err(self.in_the_way(CHARTS, "it is a file or a link, not a folder"));
        }
        let mut ours = self.manifest()?;
        ours.retain(|name, print| {
            self.read(name).is_some_and(|bytes| fingerprint(&bytes) == *print)
        });
        for name in names {
            assert!(stays_inside(name), "{name:?} is no name for a file of a report");
            if found(name).is_some() && !ours.contains_key(name) {
                return Err(
                    self.in_the_way(name, "brokersim did not write it, or it has been changed")
                );
            }
        }
        Ok(ours)
    }

    fn manifest(&self) -> Result<Manifest> {
        if self.path.join(MANIFEST).symlink_metadata().is_err() {
            return Ok(Manifest::new());
        }
        let text = String::from_utf8(self.read(MANIFEST).unwrap_or_default()).unwrap_or_default();
        let Some(listed) = text.strip_prefix(MANIFEST_HEADING) else {
            return Err(self.in_the_way(MANIFEST, "brokersim did not write it"));
        };
        let entries = listed.lines().filter_map(|line| line.split_once(' '));
        let entries = entries.filter(|(_, name)| stays_inside(name));
        Ok(entries.map(|(print, name)| (name.to_owned(), print.to_owned())).collect())
    }

    /// Of a plain file only: a link is never followed.
    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path.join(name);
        path.symlink_metadata().ok()?.is_file().then(|| fs::read(path).ok())?
    }

    fn in_the_way(&self, name: &str, why: &str) -> Error {
        Error::bad_input(format!("will not replace {}: {why}", self.path.join(name).display()))
            .help("move it away, or give --out another folder")
    }

    fn cannot_write(&self, cause: &io::Error) -> String {
        format!("cannot write a report to `{}`: {cause}", self.path.display())
    }
}

fn scratch_in(folder: &Path) -> io::Result<TempDir> {
    // tempfile's own message would name a folder that the user never heard of.
    TempDir::with_prefix_in(".brokersim-", folder).map_err(|error| error.kind().into())
}

/// Undoes the renames before one that fails.
fn rename_all(moves: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(error) = fs::rename(from, to) {
            for (from, to) in moves[..done].iter().rev() {
                // The first failure is the one to report.
                let _ = fs::rename(to, from);
            }
            return Err(error);
        }
    }
    Ok(())
}

fn stays_inside(name: &str) -> bool {
    let file = name.strip_prefix(CHARTS).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name);
    file.starts_with(char::is_alphanumeric)
        && file.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

fn fingerprint(bytes: &[u8]) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes);
    format!("{:08x}-{}", checksum.sum(), bytes.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, files: &[(&str, &str)]) -> Result<()> {
        let files: Files = files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        Folder::open(path, &Vec::from_iter(files.keys().cloned()))?.write(&files)
    }

    fn text(path: PathBuf) -> Option<String> {
        fs::read_to_string(path).ok()
    }

    #[test]
    fn a_new_report_replaces_ours_and_removes_only_our_stale_charts() {
        let temp = TempDir::new().unwrap();
        let out = temp.path().join("a/b");
        let first = ["r.html", "kept.toml", "charts/old.svg", "charts/edited.svg"];
        write(&out, &first.map(|name| (name, "1"))).unwrap();
        fs::write(out.join("charts/edited.svg"), "mine").unwrap();
        fs::write(out.join("charts/mine.svg"), "mine").unwrap();
        write(&out, &[("r.html", "2")]).unwrap();

        let expected = [
            ("r.html", Some("2")),
            ("kept.toml", Some("1")),
            ("charts/old.svg", None),
            ("charts/edited.svg", Some("mine")),
            ("charts/mine.svg", Some("mine")),
        ];
        for (name, content) in expected {
            assert_eq!(text(out.join(name)).as_deref(), content, "{name}");
        }
        assert_eq!(fs::read_dir(&out).unwrap().count(), 4, "no scratch folder is left");
    }

    #[test]
    fn a_file_that_is_not_ours_stops_the_whole_report() {
        let out = TempDir::new().unwrap();
        let folder = Folder::open(out.path(), &[]).unwrap();
        fs::write(out.path().join("b.md"), "mine").unwrap();
        let files = Files::from(["a.md", "b.md"].map(|name| (name.to_owned(), Vec::new())));
        assert!(folder.write(&files).unwrap_err().message().contains("b.md"));
        assert_eq!(text(out.path().join("b.md")).unwrap(), "mine");
        assert_eq!(fs::read_dir(out.path()).unwrap().count(), 1);
    }

    #[test]
    fn opening_finds_an_unusable_folder_and_leaves_no_trace() {
        let temp = TempDir::new().unwrap();
        fs::write(temp.path().join("file"), "").unwrap();
        for name in ["file", "file/below", &"x".repeat(300)] {
            assert!(Folder::open(&temp.path().join(name), &[]).is_err(), "{name}");
        }
        Folder::open(&temp.path().join("new/deep"), &[]).unwrap();
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_never_followed() {
        for (link, target) in
            [("r.html", "file"), ("r.html", "absent"), (CHARTS, ""), (MANIFEST, "file")]
        {
            let (out, outside) = (TempDir::new().unwrap(), TempDir::new().unwrap());
            fs::write(outside.path().join("file"), "mine").unwrap();
            std::os::unix::fs::symlink(outside.path().join(target), out.path().join(link)).unwrap();
            assert!(
                write(out.path(), &[("r.html", "1"), ("charts/a.svg", "1")]).is_err(),
                "{link}"
            );
            assert_eq!(text(outside.path().join("file")).unwrap(), "mine");
            assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
        }
    }

    #[test]
    fn a_manifest_cannot_reach_outside_its_folder() {
        let temp = TempDir::new().unwrap();
        let out = temp.path().join("out");
        fs::create_dir_all(out.join(CHARTS)).unwrap();
        fs::write(temp.path().join("victim"), "mine").unwrap();
        let manifest =
            format!("{MANIFEST_HEADING}\n{} charts/../../victim\n", fingerprint(b"mine"));
        fs::write(out.join(MANIFEST), manifest).unwrap();
        write(&out, &[("r.html", "1")]).unwrap();
        assert!(temp.path().join("victim").exists());
    }

    #[test]
    fn a_failure_halfway_puts_the_old_report_back() {
        let out = TempDir::new().unwrap();
        write(out.path(), &[("a.md", "old"), ("charts/old.svg", "old")]).unwrap();
        let too_long = "z".repeat(300);
        assert!(write(out.path(), &[("a.md", "new"), ("b.md", "new"), (&too_long, "")]).is_err());
        assert_eq!(text(out.path().join("a.md")).unwrap(), "old");
        assert_eq!(text(out.path().join("charts/old.svg")).unwrap(), "old");
        assert!(!out.path().join("b.md").exists());
        write(out.path(), &[("a.md", "new")]).unwrap();
    }

    #[test]
    fn any_name_makes_a_harmless_file_name() {
        for (name, stem) in
            [("../x", "x"), ("C:\\a b", "C-a-b"), ("按状态/分", "按状态-分"), ("..", "")]
        {
            assert_eq!(file_stem(name), stem);
        }
    }
}
