//! The part of a run that is about labels, sidecars and class masks. A rehearsal, which writes nothing, finds their
//! errors before any picture is replaced, and they are written after the pictures.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::OpenOptions;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::data_set::Part;
use super::following::Following;
use super::journal::{Journal, LabelHistory};
use super::other_files::{OtherFile, OtherStatus};
use super::report::{FileReport, Status};
use crate::error::{Error, Result};
use crate::region::lookup::{SourceFile, Subject};

/// What a rehearsal found to be wrong.
#[derive(Default)]
pub struct Faults {
    /// The errors of other files, by their indices.
    pub others: BTreeMap<usize, Error>,
    /// The errors of class masks, by their indices among the files.
    pub masks: BTreeMap<usize, Error>,
}

impl Following<'_> {
    /// Follows the pictures with every label file and class mask, and writes nothing.
    pub fn rehearse(
        &self,
        files: &[FileReport],
        others: &[OtherFile],
        history: Option<&LabelHistory>,
    ) -> Faults {
        self.is_rehearsing.store(true, Relaxed);
        let try_other = |(index, file): (usize, &OtherFile)| {
            let error = self.rehearse_other(file, history).err()?;
            Some((index, error))
        };
        let try_mask = |(index, file): (usize, &FileReport)| {
            let Part::Mask(photo) = file.part else { return None };
            if !matches!(file.status, Status::Pending) {
                return None;
            }
            let job =
                self.mask_job(Subject::new(&file.input, &file.relative), photo, index % self.variants());
            Some((index, job.err()?.about(&file.input)))
        };
        Faults {
            others: others.par_iter().enumerate().filter_map(try_other).collect(),
            masks: files.par_iter().enumerate().filter_map(try_mask).collect(),
        }
    }

    fn rehearse_other(&self, file: &OtherFile, history: Option<&LabelHistory>) -> Result<()> {
        let applied = history.map(|history| history.applied(&file.from)).unwrap_or_default();
        let rewritten = self.rewritten(&file.from, &applied)?;
        if rewritten.is_some() && file.from == file.to {
            let opened = OpenOptions::new().write(true).open(&file.from);
            opened.map_err(|error| Error::io("write", &error).about(&file.from))?;
        }
        Ok(())
    }

    /// Fails each picture whose own labels or mask could not follow it in place.
    /// If a file for many pictures is at fault, none may be replaced.
    pub fn hold_back(&self, faults: &Faults, files: &mut [FileReport], others: &[OtherFile]) -> Result<()> {
        let mut causes = HashMap::new();
        for (&index, error) in &faults.masks {
            causes.insert(files[index].part.member(), files[index].input.clone());
            files[index].status = Status::Failed(error.clone());
        }
        for (&index, error) in &faults.others {
            let owners = self.owners(&others[index].from);
            if owners.is_empty() {
                return Err(error
                    .clone()
                    .followed_by("no picture was replaced, since these labels could not follow"));
            }
            causes.extend(owners.into_iter().map(|owner| (owner, others[index].from.clone())));
        }
        for file in files.iter_mut().filter(|file| matches!(file.status, Status::Pending)) {
            if let Some(cause) = causes.get(&file.part.member()) {
                let cause = format!("not replaced, since {} could not follow it", cause.display());
                file.status = Status::Failed(Error::unsupported(cause).about(&file.input));
            }
        }
        Ok(())
    }

    /// Copies the other files, with their labels made to fit.
    pub fn copy_others(
        &self,
        others: &[OtherFile],
        past_redaction: bool,
        no_clobber: bool,
    ) -> Vec<OtherStatus> {
        let copy = |file: &OtherFile| {
            let rewritten =
                self.rewritten(&file.from, &HashSet::new()).map_err(|error| file.remove_stale(error))?;
            let status = match &rewritten {
                Some(own) => OtherStatus::Rewritten { dropped: own.dropped },
                None => OtherStatus::Same,
            };
            let is_copied = file.copy(rewritten.map(|own| own.text), past_redaction, no_clobber)?;
            Ok(if is_copied { status } else { OtherStatus::Withheld })
        };
        others.par_iter().map(|file| copy(file).unwrap_or_else(OtherStatus::Failed)).collect()
    }

    /// Makes the label files fit the pictures that this shard has replaced.
    pub fn replace_others(
        &self,
        others: &[OtherFile],
        faults: &Faults,
        journal: &Journal,
    ) -> Result<Vec<OtherStatus>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let history = journal.label_history()?;
        let replace = |(index, file): (usize, &OtherFile)| {
            if let Some(error) = faults.others.get(&index) {
                return Err(error.clone());
            }
            let original = SourceFile::now(&file.from);
            let Some(rewritten) = self.rewritten(&file.from, &history.applied(&file.from))? else {
                return Ok(OtherStatus::Same);
            };
            file.replace(&rewritten, &original, journal)?;
            Ok(OtherStatus::Rewritten { dropped: rewritten.dropped })
        };
        let results = others.par_iter().enumerate().map(replace);
        Ok(results.map(|result| result.unwrap_or_else(OtherStatus::Failed)).collect())
    }
}
