//! Decides what becomes of each file, before any is touched.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::claim::Territory;
use super::data_set::{DataSet, Part, is_in_voc_masks};
use super::find::{Finds, Found};
use super::journal::{self, Command, Resumption};
use super::other_files::OtherFile;
use super::parameters::{Batch, Destination};
use super::pattern::Pattern;
use super::protection::{Protected, identity};
use super::receipt::{self, Ingredients, Recipe};
use super::report::{FileReport, Status};
use super::worklist::Worklist;
use super::{atomic, class_mask, gdal_sidecar, naming, outside_labels, world_file};
use crate::codec::file_options::FileOptions;
use crate::codec::input::is_standard_stream;
use crate::error::{Error, ErrorKind, Result};
use crate::labels::following::dispatch::may_be_labels;
use crate::message::{Setting, message};
use crate::region::lookup::{SourceFile, Subject};
use crate::run::pipeline::Pipeline;

/// One output of one file.
struct Entry<'a> {
    found: &'a Found,
    /// The file's place among those that were found, and its pipeline's among the pipelines.
    index: usize,
    variant: usize,
    /// It is an error if a name needs a size that cannot be worked out.
    output: Result<Option<PathBuf>>,
}

impl Entry<'_> {
    fn output(&self) -> Option<&Path> {
        self.output.as_ref().ok()?.as_deref()
    }
}

impl Batch {
    /// Finds the files and their outputs. Nothing is written.
    ///
    /// # Errors
    /// If two inputs share an output, an output would replace a label, a mask or (without
    /// [`Batch::in_place`]) an input, or another pipeline has left these files half done.
    pub fn plan(&self, pipeline: &Pipeline) -> Result<Worklist> {
        self.plan_several(std::slice::from_ref(pipeline))
    }

    /// Does the same for an output from each pipeline, such as one for each size. A still is decoded only once.
    ///
    /// # Errors
    /// As for [`Batch::plan`], and if several pipelines have no [pattern](Batch::out_pattern) to tell their outputs apart.
    pub fn plan_several(&self, pipelines: &[Pipeline]) -> Result<Worklist> {
        let pattern =
            if let Destination::Pattern(pattern) = &self.destination { Some(pattern) } else { None };
        if pipelines.len() != 1 && (pipelines.is_empty() || !pattern.is_some_and(Pattern::needs_size)) {
            return Err(Error::usage(
                "several sizes need an output such as 'web/{dir}/{stem}-{width}.{ext}'",
            ));
        }
        let mut options = FileOptions {
            format: self.options.format.or(pattern.and_then(Pattern::format)),
            ..self.options.clone()
        };
        let mut finds = Finds {
            takes_videos: self.takes_videos,
            avoided: self.check_destination()?,
            image_folders: pipelines[0].image_folders(),
            ..Finds::default()
        };
        for input in &self.inputs {
            finds.add(input);
        }
        let photos = self.put_masks_last(&mut finds, &pipelines[0])?;
        let is_sidecar =
            |found: &Found| world_file::may_be_one(&found.path) || gdal_sidecar::is_one(&found.path);
        options.may_have_sidecars =
            self.inputs.iter().any(|input| !input.is_dir()) || finds.others.iter().any(is_sidecar);
        let (mut set, parts) =
            DataSet::new(&finds.files, photos, self.set.clone(), |relative| self.is_own(relative))?;
        let is_in_place = matches!(self.destination, Destination::InPlace);
        if is_in_place && pipelines[0].moves_pixels() && !options.allows_loss {
            outside_labels::check(&self.inputs, &finds.files[..photos], pipelines[0].reframes())?;
        }
        // A mask can be replaced only after its photo, so the two share a shard.
        let is_own = |(found, part): (&Found, &Part)| {
            if is_in_place { set.members[part.member()].is_own } else { self.is_own(&found.relative) }
        };
        let are_own: Vec<bool> = finds.files.iter().zip(&parts).map(is_own).collect();
        // The inputs' stamps are taken before the journals are read, so that no change falls between the two.
        let originals: Vec<Option<SourceFile>> = finds
            .files
            .iter()
            .zip(&are_own)
            .map(|(found, &is_own)| (is_in_place && is_own).then(|| SourceFile::now(&found.path)))
            .collect();
        let settings: Vec<String> = pipelines
            .iter()
            .map(|pipeline| format!("{pipeline:?} {:?}", options.bearing_on_contents()))
            .collect();
        let subjects = finds.files[..photos].iter().map(Found::subject).collect::<Vec<_>>();
        let mut pipelines = pipelines.to_vec();
        let mut unmatched = Vec::new();
        for pipeline in &mut pipelines {
            unmatched = pipeline.prepare_for_batch(&subjects)?;
        }

        let mut entries = self.entries(&finds.files, photos, &pipelines, &options)?;
        // The check is over every shard's files, or two machines could each write their half of a collision.
        self.check_collisions(&entries)?;
        for entry in entries.iter().filter(|entry| entry.index < photos) {
            let name = entry
                .output()
                .and_then(Path::file_name)
                .filter(|&name| Some(name) != entry.found.path.file_name());
            set.members[entry.index].new_name = name.map(|name| name.to_string_lossy().into());
        }
        let leaves_labels = !is_in_place && !self.copies_other_files && pipelines[0].moves_pixels();
        let is_labels = |found: &&Found| may_be_labels(&found.path) && !gdal_sidecar::is_one(&found.path);
        let skipped_labels = if leaves_labels { finds.others.iter().filter(is_labels).count() } else { 0 };
        let copies = self.copies(std::mem::take(&mut finds.others), &entries, pipelines[0].moves_pixels());
        let copied = if is_in_place { &[][..] } else { &copies };
        let protected = Protected::of(&pipelines[0]);
        for output in entries.iter().filter_map(Entry::output).chain(copied.iter().map(|copy| &*copy.to)) {
            protected.check(output)?;
        }
        let masks = finds.files[photos..].iter().map(|mask| &*mask.path);
        let followers: Vec<&Path> = copies.iter().map(|copy| &*copy.from).chain(masks).collect();
        let resumption = self.resumption(&finds.files, &are_own, &settings[0], &followers)?;
        let recipes: Vec<Recipe> = settings.iter().map(Recipe::of).collect();

        let is_done = |input: &Path| {
            let Some(Resumption { done, .. }) = &resumption else { return false };
            !done.is_empty() && input.canonicalize().is_ok_and(|real| done.contains_key(&real))
        };
        entries.retain(|entry| are_own[entry.index]);
        let report = |Entry { found, index, variant, output }: Entry| {
            let mut settings = Recipe::of((recipes[variant], found.root, &found.relative));
            if let Part::Mask(photo) = parts[index] {
                let photo = SourceFile::now(&set.members[photo].path).stamp;
                settings = Recipe::of((settings, photo, format!("{:?}", self.set)));
            }
            let is_resumed = |output| {
                self.resume && is_up_to_date(found.subject(), output, &pipelines[variant], &options, settings)
            };
            let status = match (&found.error, &output) {
                (Some(error), _) | (None, Err(error)) => Status::Failed(error.clone()),
                (None, Ok(Some(output))) if is_done(output) || is_resumed(output) => Status::UpToDate,
                (None, Ok(Some(output))) if options.no_clobber && atomic::would_clobber(output) => {
                    Status::Kept
                }
                _ => Status::Pending,
            };
            FileReport {
                input: found.path.clone(),
                output: output.ok().flatten(),
                status,
                relative: found.relative.clone(),
                part: parts[index],
                settings,
                original: originals[index].clone(),
            }
        };
        Ok(Worklist {
            files: entries.into_iter().map(report).collect(),
            skipped: finds.skipped - copied.len(),
            skipped_videos: finds.skipped_videos,
            skipped_labels,
            skipped_links: finds.skipped_links,
            found_nothing: finds.files.is_empty(),
            unmatched,
            copies,
            set: set.into(),
            resumption,
            pipelines,
            options,
        })
    }

    /// Sorts the class masks after the photos, and returns the number of those.
    fn put_masks_last(&self, finds: &mut Finds, pipeline: &Pipeline) -> Result<usize> {
        if matches!(self.destination, Destination::Nowhere) {
            if !self.set.mask_folders.is_empty() {
                return Err(Error::usage(message![Setting::ClassMasks, " needs outputs to write"]));
            }
            return Ok(finds.files.len());
        }
        let mut masks = HashSet::new();
        for named in &self.set.mask_folders {
            let under_inputs = self.inputs.iter().map(|input| input.join(named));
            let Some(folder) = under_inputs.chain([named.clone()]).find(|folder| folder.is_dir()) else {
                return Err(Error::usage(message![Setting::ClassMasks, " needs a folder, and this is none"])
                    .about(named));
            };
            masks.extend(finds.take_in(&folder));
        }
        // A VOC folder of masks that is named as an input holds plain images, unless the steps only resize or crop.
        let is_voc = |found: &Found| {
            is_in_voc_masks(if pipeline.only_reframes() { &found.path } else { &found.relative })
        };
        let (photos, masks): (Vec<_>, Vec<_>) = std::mem::take(&mut finds.files)
            .into_iter()
            .partition(|found| !is_voc(found) && !masks.contains(&found.path));
        let count = photos.len();
        finds.files = photos;
        finds.files.extend(masks);
        Ok(count)
    }

    /// Returns an entry for each file and pipeline, those of a file together. After so many `photos` come the masks.
    fn entries<'a>(
        &self,
        files: &'a [Found],
        photos: usize,
        pipelines: &[Pipeline],
        options: &FileOptions,
    ) -> Result<Vec<Entry<'a>>> {
        let of_file = |(index, found): (usize, &'a Found)| {
            let mask_options;
            let mut options = options;
            if index >= photos {
                mask_options = class_mask::options(&found.path, options);
                options = &mask_options;
            }
            let outputs = match &self.destination {
                Destination::Nowhere => vec![Ok(None)],
                Destination::InPlace => vec![Ok(Some(found.path.clone()))],
                Destination::Folder(folder) => vec![Ok(Some(folder.join(naming::renamed(found, options))))],
                Destination::Pattern(pattern) => {
                    let name = |pipeline| naming::by_pattern(pattern, found, pipeline, options).map(Some);
                    pipelines.iter().map(name).collect()
                }
            };
            outputs.into_iter().enumerate().map(move |(variant, output)| Entry {
                found,
                index,
                variant,
                output,
            })
        };
        let Destination::Pattern(_) = self.destination else {
            return Ok(files.iter().enumerate().flat_map(of_file).collect());
        };
        let mut entries: Vec<Entry> = files.par_iter().enumerate().flat_map_iter(of_file).collect();
        for entry in &entries {
            if let Err(error) = &entry.output
                && error.kind() == ErrorKind::Usage
            {
                return Err(error.clone());
            }
        }
        // Outputs that an earlier run put beside their inputs are no inputs themselves.
        let made: HashSet<_> = entries
            .iter()
            .filter_map(|entry| {
                entry.output().filter(|output| identity(output) != identity(&entry.found.path))
            })
            .filter(|output| receipt::read(output).is_some())
            .filter_map(identity)
            .collect();
        if !made.is_empty() {
            entries.retain(|entry| identity(&entry.found.path).is_none_or(|own| !made.contains(&own)));
        }
        Ok(entries)
    }

    fn is_own(&self, relative: &Path) -> bool {
        share_of(relative, self.shard[1]) == self.shard[0]
    }

    /// Returns each of this shard's other files that is to be copied. An image's output comes first.
    /// In place, it returns all that may be labels, since any may name this shard's pictures.
    fn copies(&self, mut others: Vec<Found>, entries: &[Entry], moves_pixels: bool) -> Vec<OtherFile> {
        if matches!(self.destination, Destination::InPlace) {
            // Links could give one file two names.
            let mut seen = HashSet::new();
            others.retain(|found| may_be_labels(&found.path) && seen.insert(found.path.canonicalize().ok()));
            let in_place = |found: Found| OtherFile {
                to: found.path.clone(),
                from: found.path,
                relative: found.relative,
            };
            return others.into_iter().map(in_place).collect();
        }
        let Destination::Folder(folder) = &self.destination else { return Vec::new() };
        if !self.copies_other_files {
            return Vec::new();
        }
        // A picture that moves gets a new world file, so the old one is not copied.
        if moves_pixels && others.iter().any(|found| !may_be_labels(&found.path)) {
            let world_files: HashSet<_> =
                entries.iter().flat_map(|entry| world_file::names(&entry.found.path)).collect();
            others.retain(|found| !world_files.contains(&found.path));
        }
        // Each picture's own run writes what is still true of its GDAL sidecar.
        if others.iter().any(|found| gdal_sidecar::is_one(&found.path)) {
            let sidecars: HashSet<_> =
                entries.iter().map(|entry| gdal_sidecar::name(&entry.found.path)).collect();
            others.retain(|found| !sidecars.contains(&found.path));
        }
        let mut taken: HashSet<PathBuf> =
            entries.iter().filter_map(Entry::output).map(PathBuf::from).collect();
        let mut copies = Vec::new();
        for found in others.into_iter().filter(|found| self.is_own(&found.relative)) {
            let to = folder.join(&found.relative);
            if !taken.insert(to.clone()) || (self.options.no_clobber && atomic::would_clobber(&to)) {
                continue;
            }
            copies.push(OtherFile { from: found.path, to, relative: found.relative });
        }
        copies
    }

    fn resumption(
        &self,
        files: &[Found],
        are_own: &[bool],
        settings: &str,
        followers: &[&Path],
    ) -> Result<Option<Resumption>> {
        if !matches!(self.destination, Destination::InPlace) {
            return Ok(None);
        }
        let (is_own, real): (Vec<bool>, Vec<PathBuf>) = files
            .iter()
            .zip(are_own)
            .filter_map(|(found, &is_own)| Some((is_own, found.path.canonicalize().ok()?)))
            .unzip();
        let own = real.iter().zip(is_own).filter(|&(_, is_own)| is_own).map(|(path, _)| path.as_path());
        let territory = Territory::new(own, journal::FOLDER);
        let command = Command::new(self.command.clone(), settings);
        let labels: Vec<PathBuf> = followers.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Resumption::survey(&real, territory, command, self.shard, &labels)
    }

    /// Returns the output folder's real path, if it exists.
    fn check_destination(&self) -> Result<Option<PathBuf>> {
        let folder = match &self.destination {
            Destination::Nowhere if self.resume => {
                return Err(Error::usage(message![Setting::Resume, " needs outputs to look at"]));
            }
            Destination::Nowhere => return Ok(None),
            _ if self.inputs.iter().any(|input| is_standard_stream(input)) => {
                return Err(Error::usage(
                    "standard input has no name to write it under; give it an OUT of its own",
                ));
            }
            Destination::InPlace if self.resume => {
                return Err(Error::usage(message![
                    Setting::Resume,
                    " cannot be used with ",
                    Setting::InPlace,
                    ": the same command finishes an interrupted run by itself"
                ]));
            }
            Destination::InPlace => return Ok(None),
            Destination::Folder(folder) => folder,
            Destination::Pattern(pattern) => {
                let root = pattern.root().canonicalize().ok();
                return Ok(root.filter(|root| {
                    !self.inputs.iter().any(|input| input.canonicalize().is_ok_and(|own| own == *root))
                }));
            }
        };
        if is_standard_stream(folder) || (folder.exists() && !folder.is_dir()) {
            return Err(Error::usage("not a folder; several images need a folder to go to").about(folder));
        }
        let real = folder.canonicalize().ok();
        if real.is_some()
            && self.inputs.iter().any(|input| input.is_dir() && input.canonicalize().ok() == real)
        {
            return Err(Error::usage(message![
                "it is both input and output; ",
                Setting::InPlace,
                " replaces the files"
            ])
            .about(folder));
        }
        Ok(real)
    }

    fn check_collisions(&self, entries: &[Entry]) -> Result<()> {
        // Outputs that exist are compared by their real paths, since links give one file many names.
        let mut writers: HashMap<PathBuf, &Path> = HashMap::new();
        let mut any_exists = false;
        for entry @ Entry { found, .. } in entries {
            let Some(output) = entry.output() else { continue };
            let real = if output.exists() { output.canonicalize().ok() } else { None };
            any_exists |= real.is_some();
            if let Some(other) = writers.insert(real.unwrap_or_else(|| output.into()), &found.path) {
                let both = if other == found.path && entry.variant > 0 {
                    format!("two sizes of {}", other.display())
                } else {
                    format!("both {} and {}", other.display(), found.path.display())
                };
                let message = format!("{both} would be written here; nothing was done");
                return Err(Error::usage(message).about(output));
            }
        }
        if !any_exists || !matches!(self.destination, Destination::Folder(_) | Destination::Pattern(_)) {
            return Ok(());
        }
        for Entry { found, .. } in entries {
            if found.path.canonicalize().is_ok_and(|real| writers.contains_key(&real)) {
                let message = message![
                    "an output would replace this input; use ",
                    Setting::InPlace,
                    ", or another folder"
                ];
                return Err(Error::usage(message).about(&found.path));
            }
        }
        Ok(())
    }
}

fn is_up_to_date(
    input: Subject,
    output: &Path,
    pipeline: &Pipeline,
    options: &FileOptions,
    settings: Recipe,
) -> bool {
    let Some(made_from) = receipt::read(output).filter(|&recipe| recipe != Recipe::UNKNOWN) else {
        return false;
    };
    made_from == Ingredients::now(input, pipeline, options).recipe(settings)
}

/// Returns the shard that a file belongs to. Shards that other releases run rely on this never changing.
fn share_of(relative: &Path, count: u32) -> u32 {
    let names: Vec<&[u8]> = relative.iter().map(|name| name.as_encoded_bytes()).collect();
    // The multiplication breaks up the patterns that a CRC keeps between numbered names.
    let mixed = crc32fast::hash(&names.join(&b'/')).wrapping_mul(0x9e37_79b1);
    ((u64::from(mixed) * u64::from(count)) >> 32) as u32
}
