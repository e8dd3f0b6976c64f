//! The line that closes a run over many files.

use gpublur::{FileReport, OtherStatus, Status, Worklist};

#[derive(Default)]
pub struct Tally {
    is_in_place: bool,
    done: usize,
    shapes: usize,
    unlabelled: usize,
    undetected: usize,
    first_undetected: String,
    up_to_date: usize,
    kept: usize,
    failed: usize,
    skipped: usize,
    /// How many of those are videos, and how many may be labels that stay behind.
    skipped_videos: usize,
    skipped_labels: usize,
    /// The number of images that have labels and were not among the inputs.
    unmatched: usize,
    first_unmatched: String,
    /// The other files: those copied as they were, those rewritten, those withheld, and those that failed.
    copied: usize,
    rewritten: usize,
    withheld: usize,
    failed_others: usize,
    /// The shapes that lay wholly outside their pictures.
    dropped: usize,
}

impl Tally {
    pub fn new(work: &Worklist, is_in_place: bool) -> Self {
        Self {
            is_in_place,
            skipped: work.skipped(),
            skipped_videos: work.skipped_videos().min(work.skipped()),
            skipped_labels: work.skipped_labels(),
            unmatched: work.unmatched().len(),
            first_unmatched: work.unmatched().first().cloned().unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, file: &FileReport) {
        match &file.status {
            Status::Done(outcome) => {
                self.done += 1;
                self.shapes += outcome.shapes;
                self.unlabelled += usize::from(outcome.unlabelled);
                if outcome.detections.as_ref().is_some_and(Vec::is_empty) {
                    self.undetected += 1;
                    if self.undetected == 1 {
                        self.first_undetected = file.input.display().to_string();
                    }
                }
            }
            Status::Failed(_) => self.failed += 1,
            Status::Kept => self.kept += 1,
            _ => self.up_to_date += 1,
        }
    }

    pub fn add_other(&mut self, status: &OtherStatus) {
        match status {
            OtherStatus::Rewritten { dropped } => {
                self.rewritten += 1;
                self.dropped += dropped;
                self.skipped -= usize::from(self.is_in_place);
            }
            OtherStatus::Withheld => self.withheld += 1,
            OtherStatus::Failed(_) => self.failed_others += 1,
            _ => self.copied += usize::from(!self.is_in_place),
        }
    }

    pub fn files(&self) -> usize {
        self.done + self.failed + self.kept + self.up_to_date
    }

    pub fn all_passed(&self) -> bool {
        self.failed + self.failed_others == 0
    }

    /// Whether anything happened but that every file was done.
    pub fn is_noteworthy(&self) -> bool {
        let oddities = [
            self.undetected,
            self.skipped,
            self.unlabelled,
            self.unmatched,
            self.withheld,
            self.failed_others,
            self.dropped,
        ];
        self.done == 0 || self.done < self.files() || oddities.iter().any(|&count| count > 0)
    }

    pub fn summary(&self, seconds: f64) -> String {
        let unmatched =
            format!("named by the labels but not among the inputs (such as {})", self.first_unmatched);
        let undetected = format!("of them with nothing detected (such as {})", self.first_undetected);
        let rest = [
            (self.unlabelled, "of them with no labels"),
            (self.undetected, &undetected),
            (self.shapes, if self.shapes == 1 { "shape applied" } else { "shapes applied" }),
            (self.failed, "failed"),
            (
                self.up_to_date,
                if self.is_in_place { "done already by the unfinished run" } else { "up to date" },
            ),
            (self.kept, "kept as they were"),
            (self.skipped - self.skipped_videos, "skipped as hidden or not images"),
            (self.skipped_labels, "of which may be labels (--copy-other-files moves them to fit)"),
            (self.skipped_videos, "skipped for want of --videos"),
            (self.unmatched, &unmatched),
            (self.copied, if self.copied == 1 { "other file copied" } else { "other files copied" }),
            (
                self.rewritten,
                if self.rewritten == 1 { "label file rewritten" } else { "label files rewritten" },
            ),
            (
                self.dropped,
                if self.dropped == 1 { "shape dropped as outside" } else { "shapes dropped as outside" },
            ),
            (
                self.withheld + self.failed_others,
                if self.is_in_place { "not rewritten" } else { "not copied" },
            ),
        ];
        let rest: String = rest
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        format!("{} done in {seconds:.2} s ({:.1} a second){rest}", self.done, self.done as f64 / seconds)
    }
}
