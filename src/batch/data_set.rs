//! The pictures of a batch, as its label files and class masks see them.

use std::path::{Path, PathBuf};

use super::find::Found;
use crate::error::Result;
use crate::labels::following::pictures::Pictures;
use crate::region::annotations::Coordinates;

/// The folders in which Pascal VOC keeps its class masks.
const VOC_MASKS: [&str; 3] = ["SegmentationClass", "SegmentationClassAug", "SegmentationObject"];

/// How a set's class masks and labels are to be understood.
#[derive(Clone, Debug)]
pub struct SetOptions {
    pub mask_folders: Vec<PathBuf>,
    pub ignore_index: u16,
    pub coordinates: Coordinates,
}

impl Default for SetOptions {
    fn default() -> Self {
        Self { mask_folders: Vec::new(), ignore_index: 255, coordinates: Coordinates::Unstated }
    }
}

/// A data set has the pictures of every shard, since one label file may be for them all.
#[derive(Debug)]
pub struct DataSet {
    /// The photos come first. A class mask that has none is a picture of its own.
    pub members: Vec<Member>,
    pub photos: Pictures,
    pub options: SetOptions,
}

#[derive(Debug)]
pub struct Member {
    pub path: PathBuf,
    pub relative: PathBuf,
    /// Its output's file name, if that is not its own.
    pub new_name: Option<String>,
    /// Whether it is this shard's.
    pub is_own: bool,
}

/// What one of a batch's files is to the set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// It is this member.
    Picture(usize),
    /// It is a class mask, which follows this member.
    Mask(usize),
}

impl Part {
    pub fn is_mask(self) -> bool {
        matches!(self, Self::Mask(_))
    }

    pub fn member(self) -> usize {
        let (Self::Picture(member) | Self::Mask(member)) = self;
        member
    }
}

pub fn is_in_voc_masks(path: &Path) -> bool {
    path.iter().any(|folder| VOC_MASKS.iter().any(|name| folder == *name))
}

impl DataSet {
    /// Returns the set, and each file's part in it. The files after so many `photos` are class masks.
    pub fn new(
        files: &[Found],
        photos: usize,
        options: SetOptions,
        is_own: impl Fn(&Path) -> bool,
    ) -> Result<(Self, Vec<Part>)> {
        let member = |found: &Found| Member {
            path: found.path.clone(),
            relative: found.relative.clone(),
            new_name: None,
            is_own: is_own(&found.relative),
        };
        let mut set = Self {
            members: files[..photos].iter().map(member).collect(),
            photos: Pictures::new(files[..photos].iter().map(|found| found.path.clone()).collect())?,
            options,
        };
        let mut parts: Vec<Part> = (0..photos).map(Part::Picture).collect();
        for mask in &files[photos..] {
            if let Some(photo) = set.photo_of(&mask.path) {
                parts.push(Part::Mask(photo));
            } else {
                parts.push(Part::Mask(set.members.len()));
                set.members.push(member(mask));
            }
        }
        Ok((set, parts))
    }

    /// Finds a mask's photo. Data sets put a word after the photo's stem, as in `a_mask.png`, and Cityscapes pairs
    /// `a_gtFine_labelIds.png` with `a_leftImg8bit.png`.
    fn photo_of(&self, mask: &Path) -> Option<usize> {
        let stem = mask.file_stem()?.to_string_lossy();
        let shorter = stem.rmatch_indices(['_', '-', '.']).map(|(end, _)| &stem[..end]);
        let is_word_off = |name: &&str| stem[name.len() + 1..].starts_with(char::is_alphabetic);
        let cityscapes = stem.split_once("_gt").map(|(start, _)| format!("{start}_leftImg8bit"));
        let mut names = [&*stem].into_iter().chain(shorter.filter(is_word_off)).chain(cityscapes.as_deref());
        names.find_map(|name| self.photos.find(mask, name).first().copied())
    }
}
