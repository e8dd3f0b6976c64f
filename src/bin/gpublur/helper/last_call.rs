//! Tells a call of a loop from a lone one, by a small file that calls leave beside the helpers' sockets.
//!
//! A call holds the file's lock while it runs, and at its end writes whether its GPU could be kept warm.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

/// A call that starts this soon after the last is taken to be part of a loop.
const LOOP_GAP: Duration = Duration::from_secs(2);
const SHAREABLE: u8 = b'y';
const NOT_SHAREABLE: u8 = b'n';

/// The record that this call is to leave for the next.
pub struct LastCall(File);

impl LastCall {
    pub(super) fn open(path: &Path) -> std::io::Result<Self> {
        File::options().read(true).write(true).create(true).truncate(false).open(path).map(Self)
    }

    /// Whether another call is running or has just ended, and none has found the GPU unfit for a helper.
    pub(super) fn calls_for_helper(&self) -> bool {
        let is_alone = self.0.try_lock().is_ok();
        let mut verdict = [0];
        _ = self.0.read_at(&mut verdict, 0);
        let age =
            self.0.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        match verdict {
            [NOT_SHAREABLE] => false,
            _ if !is_alone => true,
            _ => verdict == [SHAREABLE] && age.is_some_and(|age| age < LOOP_GAP),
        }
    }

    /// Records whether this call's own GPU works and can be shared.
    pub fn record(&self, is_shareable: bool) {
        _ = self.0.write_at(&[if is_shareable { SHAREABLE } else { NOT_SHAREABLE }], 0);
    }
}
