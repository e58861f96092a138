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
const SCRATCH: &str = ".brokersim-";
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

/// Where a report is to go.
#[derive(Default)]
pub(crate) struct Target {
    pub path: PathBuf,
    /// Whether each chart is written as PNG too.
    pub png: bool,
    /// The files that the command reads.
    pub inputs: Vec<PathBuf>,
}

pub(crate) struct Folder {
    path: PathBuf,
    /// The files that a report of this kind can have. Ours go if the new one lacks them.
    names: Vec<String>,
}

impl Folder {
    /// Makes sure that the files `names` could be written to `target`, and leaves no trace.
    /// Call it before the work whose results would otherwise be lost.
    pub fn open(target: &Target, names: &[String]) -> Result<Self> {
        let folder = Self { path: target.path.clone(), names: names.to_vec() };
        folder.probe().map_err(|cause| Error::bad_input(folder.cannot_write(&cause)))?;
        let _turn = folder.take_turn();
        let real = |path: &Path| path.canonicalize().ok();
        let inputs = Vec::from_iter(target.inputs.iter().filter_map(|it| real(it)));
        let is_input =
            |name: &&String| real(&folder.path.join(name)).is_some_and(|it| inputs.contains(&it));
        if let Some(name) =
            folder.claim(names)?.keys().filter(|it| folder.replaces(it)).find(is_input)
        {
            return Err(folder.in_the_way(name, "it is this command's own input"));
        }
        Ok(folder)
    }

    /// Two runs into one folder take turns, where the system can lock a folder.
    fn take_turn(&self) -> io::Result<File> {
        File::open(&self.path).and_then(|folder| folder.lock().map(|()| folder))
    }

    /// Whether a file of ours with this name goes, once there is a new report.
    fn replaces(&self, name: &String) -> bool {
        name.contains('/') || self.names.contains(name)
    }

    fn probe(&self) -> io::Result<()> {
        let path = std::path::absolute(&self.path)?;
        let absent =
            |path: &&Path| path.symlink_metadata().is_err_and(|e| e.kind() == ErrorKind::NotFound);
        let existing = path.ancestors().find(|path| !absent(path)).unwrap_or(&path);
        if !existing.metadata()?.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        tempfile::tempfile_in(existing).map_err(|it| it.kind())?;
        let charts = self.path.join(CHARTS);
        if charts.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            tempfile::tempfile_in(&charts).map_err(|it| it.kind())?;
        }
        Ok(())
    }

    /// Writes all of `files`, or fails and leaves what was there.
    pub fn write(&self, files: &Files) -> Result<()> {
        let failed = |cause| Error::failure(self.cannot_write(&cause));
        fs::create_dir_all(&self.path).map_err(failed)?;
        let turn = self.take_turn();
        if turn.is_ok() {
            self.remove_leftovers();
        }
        let mut ours = self.claim(files.keys())?;
        let before = listed(&ours);
        let is_stale = |name: &String| self.replaces(name) && !files.contains_key(name);
        let stale: Vec<_> =
            ours.extract_if(.., |name, _| is_stale(name)).map(|(name, _)| name).collect();
        ours.extend(files.iter().map(|(name, bytes)| (name.clone(), fingerprint(bytes))));
        let after = listed(&ours);

        // Until the last rename the manifest owns both reports, so a process may be killed at any point.
        let scratch = scratch_in(&self.path).map_err(failed)?;
        self.write_manifest(&(before + &after), scratch.path())
            .and_then(|()| self.replace(files, &stale, scratch.path()))
            .and_then(|()| self.write_manifest(&after, scratch.path()))
            .map_err(failed)
    }

    fn write_manifest(&self, listed: &str, scratch: &Path) -> io::Result<()> {
        let draft = scratch.join("manifest");
        write_new(&draft, format!("{MANIFEST_HEADING}\n{listed}").as_bytes())?;
        fs::rename(draft, self.path.join(MANIFEST))
    }

    /// The scratch folders of processes that were killed. Only the one whose turn it is has any other.
    fn remove_leftovers(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let is_scratch =
                entry.file_name().to_str().and_then(|name| name.strip_prefix(SCRATCH)).is_some_and(
                    |random| {
                        random.len() == 6 && random.bytes().all(|it| it.is_ascii_alphanumeric())
                    },
                );
            if is_scratch && entry.file_type().is_ok_and(|it| it.is_dir()) {
                // One that stays does no harm.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// Writes everything aside first, so that only renames touch the report that is there.
    fn replace(&self, new: &Files, stale: &[String], scratch: &Path) -> io::Result<()> {
        let aside = |kind: &str, index: usize| scratch.join(format!("{kind}-{index}"));
        let outgoing = new.keys().chain(stale);
        let outgoing = outgoing.map(|name| self.path.join(name)).filter(|path| path.exists());
        let mut moves: Vec<_> =
            outgoing.zip(0..).map(|(path, n)| (path, aside("old", n))).collect();
        for (index, (name, bytes)) in new.iter().enumerate() {
            write_new(&aside("new", index), bytes)?;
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
        let ours = self.unchanged_files()?;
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

    fn unchanged_files(&self) -> Result<Manifest> {
        if self.path.join(MANIFEST).symlink_metadata().is_err() {
            return Ok(Manifest::new());
        }
        let text = String::from_utf8(self.read(MANIFEST).unwrap_or_default()).unwrap_or_default();
        let Some(listed) = text.strip_prefix(MANIFEST_HEADING) else {
            return Err(self.in_the_way(MANIFEST, "brokersim did not write it"));
        };
        let entries = listed.lines().filter_map(|line| line.split_once(' '));
        let entries = entries.filter(|(print, name)| {
            stays_inside(name) && self.read(name).is_some_and(|bytes| fingerprint(&bytes) == *print)
        });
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

fn listed(manifest: &Manifest) -> String {
    manifest.iter().map(|(name, print)| format!("{print} {name}\n")).collect()
}

fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(bytes).and_then(|()| file.sync_data())
}

fn scratch_in(folder: &Path) -> io::Result<TempDir> {
    // tempfile's own message would name a folder that the user never heard of.
    TempDir::with_prefix_in(SCRATCH, folder).map_err(|error| error.kind().into())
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

    fn at(path: &Path) -> Target {
        Target { path: path.to_owned(), ..Target::default() }
    }

    fn write(path: &Path, files: &[(&str, &str)]) -> Result<()> {
        let files: Files = files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        Folder::open(&at(path), &Vec::from_iter(files.keys().cloned()))?.write(&files)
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
        let folder = Folder::open(&at(out.path()), &[]).unwrap();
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
            assert!(Folder::open(&at(&temp.path().join(name)), &[]).is_err(), "{name}");
        }
        Folder::open(&at(&temp.path().join("new/deep")), &[]).unwrap();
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
    fn a_write_that_was_killed_between_its_renames_is_taken_over() {
        let out = TempDir::new().unwrap();
        write(out.path(), &[("a.md", "old"), ("b.md", "old")]).unwrap();
        let both =
            text(out.path().join(MANIFEST)).unwrap() + &format!("{} a.md\n", fingerprint(b"new"));
        fs::write(out.path().join(MANIFEST), both).unwrap();
        fs::write(out.path().join("a.md"), "new").unwrap();
        fs::create_dir(out.path().join(".brokersim-Ab12Cd")).unwrap();
        write(out.path(), &[("a.md", "next"), ("b.md", "next")]).unwrap();
        assert_eq!(fs::read_dir(out.path()).unwrap().count(), 3);
    }

    #[test]
    fn runs_into_one_folder_take_turns() {
        let out = TempDir::new().unwrap();
        let run = |text| {
            (0..20).for_each(|_| write(out.path(), &[("a.md", text), ("b.md", text)]).unwrap())
        };
        std::thread::scope(|scope| _ = ["1", "2"].map(|text| scope.spawn(move || run(text))));
        assert_eq!(text(out.path().join("a.md")), text(out.path().join("b.md")));
    }

    #[test]
    fn an_input_is_not_replaced_though_we_wrote_it() {
        let out = TempDir::new().unwrap();
        write(out.path(), &[("a.toml", "1")]).unwrap();
        let target = Target { inputs: vec![out.path().join("./a.toml")], ..at(out.path()) };
        let opens = |name: &str| Folder::open(&target, &[name.to_owned()]).is_ok();
        assert_eq!(["a.toml", "r.html"].map(opens), [false, true]);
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
