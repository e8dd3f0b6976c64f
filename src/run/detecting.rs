//! Runs a pipeline's detectors over its source, before any step. What they find is then used just as labels are.

use std::cell::RefCell;
use std::time::Instant;

use super::engine::Engine;
use super::pipeline::Pipeline;
use super::sink::Sink;
use super::task::Task;
use crate::codec::format::Format;
use crate::detect::tracking;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::ops::Step;
use crate::outcome::detection::Detection;

impl Task {
    /// Runs the detectors, and gives their regions what they find. A still is decoded only once, for the search and
    /// the steps. A video is read twice, so that a track can be followed backwards.
    pub fn detect(&mut self, engine: &Engine) -> Result<()> {
        if !self.pipeline.detects() {
            return Ok(());
        }
        let start = Instant::now();
        // Opening the task finds most errors before the slow search starts.
        let is_still = self.open()?.0.header.frames == Some(1);
        let mut pipeline = self.replace_pipeline(Pipeline::new());
        self.shared.get_or_insert_default();
        let finders: Vec<_> = pipeline.regions().flat_map(|region| &region.finders).collect();
        // Each finder has a list for each frame.
        let found = RefCell::new(vec![Vec::new(); finders.len()]);
        let search = |backend: &Backend, frame: Buffer| {
            let each =
                finders.iter().map(|finder| finder.search(backend, &frame)).collect::<Result<Vec<_>>>()?;
            for (frames, mut own) in found.borrow_mut().iter_mut().zip(each) {
                for detection in &mut own {
                    detection.frame = (!is_still).then_some(frames.len());
                }
                frames.push(own);
            }
            Ok(())
        };
        let picture = engine.execute(self, Sink::Buffers(&search))?.size.map(|side| side as f64);

        // A TIFF's pages do not follow each other in time.
        let has_tracks = !is_still && self.source.file_format() != Some(Format::Tiff);
        let joined = |frames: Vec<Vec<Detection>>| {
            if has_tracks { tracking::linked(frames, picture) } else { frames.concat() }
        };
        let mut found = found.into_inner().into_iter().map(joined);
        let mut all = Vec::new();
        for step in &mut pipeline.steps {
            let is_crop = matches!(step, Step::Crop(_));
            for region in step.operation_mut().regions_mut() {
                let count = region.finders.len();
                region.finders.clear();
                for own in found.by_ref().take(count) {
                    region.add_found(&own);
                    // A crop that has found nothing to crop to leaves the picture whole.
                    region.is_let_through = is_crop && region.is_empty();
                    all.extend(own);
                }
            }
        }
        self.replace_pipeline(pipeline);
        self.source.rewind(&self.options).map_err(|error| self.blame(error))?;
        self.detected = Some((all, start.elapsed()));
        Ok(())
    }
}
