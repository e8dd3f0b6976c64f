//! The line that closes a run over many files.

use gpublur::Status;

#[derive(Default)]
pub struct Tally {
    is_in_place: bool,
    done: usize,
    shapes: usize,
    unlabelled: usize,
    up_to_date: usize,
    kept: usize,
    failed: usize,
    skipped: usize,
    /// How many of those are videos.
    pub skipped_videos: usize,
    /// The number of images that have labels and were not among the inputs.
    unmatched: usize,
    first_unmatched: String,
    /// The other files: those copied, those left on purpose, and those that failed.
    pub copied: usize,
    pub left: usize,
    pub not_copied: usize,
}

impl Tally {
    pub fn new(skipped: usize, unmatched: &[String], is_in_place: bool) -> Self {
        let first_unmatched = unmatched.first().cloned().unwrap_or_default();
        Self { skipped, unmatched: unmatched.len(), first_unmatched, is_in_place, ..Self::default() }
    }

    pub fn add(&mut self, status: &Status) {
        match status {
            Status::Done(outcome) => {
                self.done += 1;
                self.shapes += outcome.shapes;
                self.unlabelled += usize::from(outcome.unlabelled);
            }
            Status::Failed(_) => self.failed += 1,
            Status::Kept => self.kept += 1,
            _ => self.up_to_date += 1,
        }
    }

    pub fn files(&self) -> usize {
        self.done + self.failed + self.kept + self.up_to_date
    }

    pub fn all_passed(&self) -> bool {
        self.failed + self.not_copied == 0
    }

    /// Whether anything happened but that every file was done.
    pub fn is_noteworthy(&self) -> bool {
        self.done == 0
            || self.done < self.files()
            || self.skipped + self.unlabelled + self.unmatched + self.left + self.not_copied > 0
    }

    pub fn summary(&self, seconds: f64) -> String {
        let unmatched =
            format!("named by the labels but not among the inputs (such as {})", self.first_unmatched);
        let rest = [
            (self.unlabelled, "of them with no labels"),
            (self.shapes, if self.shapes == 1 { "shape applied" } else { "shapes applied" }),
            (self.failed, "failed"),
            (
                self.up_to_date,
                if self.is_in_place { "done already by the unfinished run" } else { "up to date" },
            ),
            (self.kept, "kept as they were"),
            (self.skipped - self.skipped_videos, "skipped as hidden or not images"),
            (self.skipped_videos, "skipped for want of --videos"),
            (self.unmatched, &unmatched),
            (self.copied, "other files copied"),
            (self.left + self.not_copied, "not copied"),
        ];
        let rest: String = rest
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        format!("{} done in {seconds:.2} s ({:.1} a second){rest}", self.done, self.done as f64 / seconds)
    }
}
