//! Gives each frame of a video its time, on a tick of the output's own.

use super::coding::Coding;
use crate::codec::format::Format;
use crate::image::Image;

/// The ticks in a second for frames that have only their delays.
const TICKS_A_SECOND: u32 = 90_000;

/// Times are in seconds.
pub struct Clock {
    /// The length of the output's tick, as a fraction.
    pub time_base: [u32; 2],
    /// How long ffmpeg shows the last frame, which must be settled before the first is written.
    pub last_delay: f64,
    /// The delay of a frame that has none of its own.
    usual_delay: f64,
    /// The length of a tick of the frames' own times.
    source_tick: f64,
    /// The tick at which the output's picture starts, and the next that has no frame yet.
    first_tick: u64,
    free_tick: u64,
    /// When the latest frame ends.
    end: f64,
}

fn seconds([ticks, a_second]: [u32; 2]) -> f64 {
    f64::from(ticks) / f64::from(a_second)
}

/// AVI has a slot for each tick, which a frame that lasts longer leaves empty.
fn avi_time_base(coding: &Coding) -> [u32; 2] {
    let usual = coding.clip.rate;
    let is_usable = |rate: &[u32; 2]| rate[0] <= u16::MAX.into() && seconds(*rate) <= 240.0;
    let rounded = [seconds(usual).ceil().min(240.0) as u32, 1];
    let [frames, length] = match coding.file() {
        Some(file) => [file.base_rate, usual].into_iter().find(is_usable).unwrap_or(rounded),
        // An animation's first frame may be far longer than the others.
        None if coding.is_animation && seconds(usual) < 10.0 => [50, 1],
        None => Some(usual).filter(is_usable).unwrap_or(rounded),
    };
    [length, frames]
}

/// Returns the ticks that ffmpeg gives an MP4. With any others, some versions mistake the last frame's length.
fn iso_time_base([_, mut a_second]: [u32; 2]) -> [u32; 2] {
    while a_second < 10_000 {
        a_second *= 2;
    }
    [1, a_second]
}

impl Clock {
    pub fn new(first: &Image, coding: &Coding) -> Self {
        let [frames, length] = coding.clip.rate;
        let is_animation = coding.is_animation;
        let own_base = match coding.file() {
            Some(file) => file.time_base,
            None if is_animation => [1, TICKS_A_SECOND],
            None => [length, frames],
        };
        let usual_delay = seconds([length, frames]);
        let mut clock = Self {
            time_base: match coding.format {
                Format::Avi => avi_time_base(coding),
                Format::Matroska | Format::WebM => [1, 1000],
                Format::MpegTs | Format::M2ts => [1, TICKS_A_SECOND],
                _ => iso_time_base(own_base),
            },
            // An animation's delays vary freely, so this is short for one, and a longer frame is repeated.
            last_delay: if is_animation { usual_delay.min(0.1) } else { usual_delay },
            usual_delay,
            source_tick: seconds(own_base),
            first_tick: 0,
            free_tick: 0,
            end: 0.0,
        };
        // AVI cannot start late, so there the first frame is shown until its time comes.
        if coding.format != Format::Avi {
            clock.first_tick = clock.tick_at(clock.own_time(first));
        }
        clock.free_tick = clock.first_tick;
        clock
    }

    /// Returns when the picture starts.
    pub fn start(&self) -> f64 {
        self.first_tick as f64 * seconds(self.time_base)
    }

    fn own_time(&self, frame: &Image) -> f64 {
        let time = frame.metadata().video.as_ref().and_then(|video| video.time);
        time.map_or(self.end, |ticks| ticks as f64 * self.source_tick)
    }

    fn tick_at(&self, time: f64) -> u64 {
        (time / seconds(self.time_base)).round() as u64
    }

    /// Takes the first free tick from this time on, and returns how long after the start that is.
    fn take(&mut self, time: f64) -> f64 {
        let tick = self.tick_at(time).max(self.free_tick);
        self.free_tick = tick + 1;
        (tick - self.first_tick) as f64 * seconds(self.time_base)
    }

    /// Returns each time after the start at which to write the next frame.
    pub fn times_of(&mut self, frame: &Image) -> Vec<f64> {
        let time = self.own_time(frame);
        let delay =
            frame.metadata().timing.map(|timing| timing.delay.as_secs_f64()).filter(|&delay| delay > 0.0);
        self.end = time + delay.unwrap_or(self.usual_delay);
        let mut times = Vec::new();
        if self.free_tick == self.first_tick && self.tick_at(time) > self.first_tick {
            times.push(self.take(0.0));
        }
        times.push(self.take(time));
        times
    }

    /// Returns when to write the last frame again, if the video would otherwise end too soon.
    pub fn time_of_repeat(&mut self) -> Option<f64> {
        let latest = (self.free_tick - 1) as f64 * seconds(self.time_base);
        let repeat = self.end - self.last_delay;
        (repeat - latest > self.last_delay / 2.0 + seconds(self.time_base) / 2.0).then(|| self.take(repeat))
    }
}
