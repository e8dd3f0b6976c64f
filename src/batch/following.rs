//! Knows what a run does to each picture of a set, so that its labels and class masks can follow.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::class_mask;
use super::data_set::DataSet;
use super::job::Job;
use super::journal::Resumption;
use super::other_files::Rewritten;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::folder_of;
use crate::error::{Error, Result};
use crate::image::orientation::Orientation;
use crate::image::reframing::Reframing;
use crate::labels::following::follower::{Change, Changes, Follower};
use crate::labels::formats::ultralytics::Scheme;
use crate::labels::label::Parsed;
use crate::region::lookup::Subject;
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::sink::check_replacing;
use crate::run::source::Source;
use crate::run::together::contain_panic;

pub struct Following<'a> {
    pub set: &'a DataSet,
    pipelines: &'a [Pipeline],
    options: &'a FileOptions,
    /// The journal's state, if the inputs are replaced.
    resumption: Option<&'a Resumption>,
    /// One for each member and pipeline.
    states: Vec<State>,
    /// While it rehearses, a picture that is still to be replaced counts as if it were, and plans stand for results.
    pub is_rehearsing: AtomicBool,
    /// The cached answers of [`Changes::any`], first without and then with turns counted as changes.
    has_changes: [Mutex<Option<bool>>; 2],
    schemes: Mutex<HashMap<PathBuf, Arc<Scheme>>>,
}

#[derive(Default)]
struct State {
    /// It is `None` for a picture that cannot be read.
    reframing: OnceLock<Option<Reframing>>,
    /// Whether only running the steps can tell that, and a rehearsal has asked.
    is_wanted: AtomicBool,
    is_replaced: AtomicBool,
}

impl<'a> Following<'a> {
    pub fn new(
        set: &'a DataSet,
        pipelines: &'a [Pipeline],
        options: &'a FileOptions,
        resumption: Option<&'a Resumption>,
    ) -> Self {
        let states: Vec<State> = (0..set.members.len() * pipelines.len()).map(|_| State::default()).collect();
        if let Some(resumption) = resumption.filter(|own| !own.done.is_empty()) {
            for (member, state) in set.members.iter().zip(&states) {
                if let Ok(real) = member.path.canonicalize()
                    && let Some(reframing) = resumption.done.get(&real)
                {
                    _ = state.reframing.set(*reframing);
                    state.is_replaced.store(true, Relaxed);
                }
            }
        }
        Self {
            set,
            pipelines,
            options,
            resumption,
            states,
            is_rehearsing: false.into(),
            has_changes: Default::default(),
            schemes: Mutex::default(),
        }
    }

    pub fn variants(&self) -> usize {
        self.pipelines.len()
    }

    fn state(&self, member: usize, variant: usize) -> &State {
        &self.states[member * self.pipelines.len() + variant]
    }

    pub fn note_done(&self, member: usize, variant: usize, reframing: Reframing) {
        let state = self.state(member, variant);
        _ = state.reframing.set(Some(reframing));
        state.is_replaced.store(true, Relaxed);
    }

    /// Returns a picture's reframing, if a rehearsal has needed it.
    pub fn known(&self, member: usize) -> Option<Reframing> {
        *self.state(member, 0).reframing.get()?
    }

    /// Works a reframing out from the picture's header, unless it is known.
    fn reframing(&self, member: usize, variant: usize) -> Option<Reframing> {
        let state = self.state(member, variant);
        if let Some(known) = state.reframing.get() {
            return *known;
        }
        let planned = self.with_job(member, variant, |job| Ok(job.task.open()?.1.reframing()));
        if self.pipelines[variant].finds_its_frame() {
            state.is_wanted.store(true, Relaxed);
        } else {
            _ = state.reframing.set(planned);
        }
        planned
    }

    fn with_job(
        &self,
        member: usize,
        variant: usize,
        work: impl FnOnce(Job) -> Result<Reframing>,
    ) -> Option<Reframing> {
        let member = &self.set.members[member];
        let still = Pipeline::new();
        let pipeline = if self.pipelines[variant].moves_pixels() { &self.pipelines[variant] } else { &still };
        let subject = Subject::new(&member.path, &member.relative);
        let result = contain_panic(|| {
            let source = Source::of_path(&member.path, self.options)?;
            work(Job::new(source, Some(subject), pipeline, self.options)?)
        });
        result.ok()
    }

    /// Ends a rehearsal, by running the steps on each picture that it asked for and whose plan is not enough.
    pub fn settle(&self, engine: &Engine) {
        let count = self.pipelines.len();
        for (index, state) in self.states.iter().enumerate() {
            if !state.is_wanted.load(Relaxed) {
                continue;
            }
            state.reframing.get_or_init(|| {
                self.with_job(index / count, index % count, |job| Ok(job.run(engine, None)?.reframing))
            });
        }
        self.is_rehearsing.store(false, Relaxed);
        for known in &self.has_changes {
            *known.lock().unwrap() = None;
        }
    }

    /// Whether what follows a picture is to be changed now. In place, that is once this shard has replaced it.
    fn is_due(&self, member: usize) -> bool {
        let is_replaced = self.is_rehearsing.load(Relaxed) || self.state(member, 0).is_replaced.load(Relaxed);
        self.resumption.is_none() || (self.set.members[member].is_own && is_replaced)
    }

    fn change(&self, member: usize) -> Parsed<Option<Change<'a>>> {
        if !self.is_due(member) {
            return Ok(None);
        }
        let own = &self.set.members[member];
        let Some(reframing) = self.reframing(member, 0) else {
            if self.state(member, 0).is_replaced.load(Relaxed) && self.pipelines[0].moves_pixels() {
                return Err(format!("{} was replaced with no record of how it moved", own.path.display()));
            }
            return Ok(None);
        };
        let is_same =
            reframing.is_still() && reframing.orientation == Orientation::UPRIGHT && own.new_name.is_none();
        // A plan that is only a guess may look like no change.
        let is_certain = self.state(member, 0).reframing.get().is_some();
        if is_same && is_certain {
            return Ok(None);
        }
        Ok(Some(Change { reframing, new_name: own.new_name.as_deref() }))
    }

    /// Returns the job that writes a class mask on its photo's new frame.
    pub fn mask_job<'s>(&self, mask: Subject<'s>, photo: usize, variant: usize) -> Result<Job<'s>> {
        let own = &self.set.members[photo];
        let is_due = own.path == mask.path || self.is_due(photo);
        let reframing = if is_due { self.reframing(photo, variant) } else { None };
        let Some(reframing) = reframing else {
            // The mask's own error says more, if it has one.
            Source::of_path(mask.path, self.options)?.open(self.options)?;
            return Err(Error::unsupported(format!("its photo {} failed", own.path.display())));
        };
        let options = FileOptions {
            world: super::world_file::read(mask.path)?,
            ..class_mask::options(mask.path, self.options)
        };
        let image = class_mask::moved(mask.path, reframing, &self.set.options, &options)?;
        if self.resumption.is_some() {
            if Format::of_path(mask.path) != options.format {
                return Err(Error::unsupported("its format would not keep its classes; save it as a PNG"));
            }
            check_replacing(&image.metadata().left_out, image.metadata(), &options)?;
        }
        Job::new(Source::Image(image), Some(mask), &Pipeline::new(), &options)
    }

    /// Returns a label file as it must be now, unless it needs no change. It fits the real paths in `applied` already.
    pub fn rewritten(&self, path: &Path, applied: &HashSet<PathBuf>) -> Result<Option<Rewritten>> {
        let changes = FileChanges { following: self, path, applied, asked: Mutex::default() };
        let follower = Follower {
            path,
            changes: &changes,
            coordinates: self.set.options.coordinates,
            dropped: 0.into(),
        };
        let text = contain_panic(|| follower.rewritten()).map_err(|error| error.about(path))?;
        let dropped = follower.dropped.into_inner();
        let asked = changes.asked.into_inner().unwrap();
        let pictures = asked.into_iter().map(|member| self.set.members[member].path.clone()).collect();
        Ok(text.map(|text| Rewritten { text, dropped, pictures }))
    }

    /// Returns the photos that have a label file's own name.
    pub fn owners(&self, labels: &Path) -> Vec<usize> {
        self.set.photos.find(labels, &labels.file_stem().unwrap_or_default().to_string_lossy())
    }
}

struct FileChanges<'a> {
    following: &'a Following<'a>,
    path: &'a Path,
    applied: &'a HashSet<PathBuf>,
    /// The members whose changes it has been given.
    asked: Mutex<BTreeSet<usize>>,
}

impl Changes for FileChanges<'_> {
    fn has_picture(&self, name: &str) -> bool {
        !self.following.set.photos.find(self.path, name).is_empty()
    }

    fn of(&self, name: &str) -> Parsed<Option<Change<'_>>> {
        let photos = &self.following.set.photos;
        let found = photos.find(self.path, name);
        let Some(&first) = found.first() else { return Ok(None) };
        let is_applied = |member| {
            !self.applied.is_empty()
                && photos.path(member).canonicalize().is_ok_and(|real| self.applied.contains(&real))
        };
        if found.iter().copied().any(is_applied) {
            return Ok(None);
        }
        let change = self.following.change(first)?;
        for &other in &found[1..] {
            if self.following.change(other)? != change {
                let [first, other] = [first, other].map(|member| photos.path(member).display());
                return Err(format!("{name} could be {first} or {other}, which change in different ways"));
            }
        }
        if change.is_some() && self.following.resumption.is_some() {
            self.asked.lock().unwrap().extend(found);
        }
        Ok(change)
    }

    fn any(&self, turns_count: bool) -> bool {
        let following = self.following;
        let known = &following.has_changes[usize::from(turns_count)];
        if let Some(known) = *known.lock().unwrap() {
            return known;
        }
        let counts = |own: Change| turns_count || own.new_name.is_some() || !own.reframing.is_still();
        let changes = |member| following.change(member).map_or(true, |change| change.is_some_and(counts));
        let found = following.pipelines[0].finds_its_frame() || (0..following.set.members.len()).any(changes);
        *known.lock().unwrap() = Some(found);
        found
    }

    fn scheme(&self) -> Arc<Scheme> {
        let mut schemes = self.following.schemes.lock().unwrap();
        let own = schemes.entry(folder_of(self.path).into());
        own.or_insert_with_key(|folder| Scheme::near(folder, &mut Vec::new()).into()).clone()
    }
}
